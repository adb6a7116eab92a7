package words

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func found(f *Finder, list []string, text string) (words []string) {
	var b Builder
	for _, word := range list {
		b.Add([]byte(word))
	}
	for _, match := range f.Find(b.Build(), []byte(text)) {
		words = append(words, text[match.Start:match.End])
	}
	slices.Sort(words)
	return words
}

func TestScripts(t *testing.T) {
	for _, c := range []struct{ list, text, want string }{
		{"cat|new york|york|c++", "concatenate cats, cat_1 in new york's c++.", "c++|new york|york"},
		{"caf|café|кот|42", "café котёнок 420", "café"},
		{"cafe", "cafe\u0301", ""},
		{"北京|北京大学|大学|上海", "我在北京大学读书", "北京|北京大学|大学"},
		{"東京|タワー|コーヒー|iPhone", "東京タワーでコーヒーiPhoneを買う", "iPhone|コーヒー|タワー|東京"},
		{"ข้าว|กิน|กล", "ฉันกินข้าวมีกลิ่น", "กิน|ข้าว"},
		{"T恤|AI|5G", "买AT恤和5G手机，OpenAI", "5G"},
		{"서울|iPhone|부산", "서울 iPhone을 부산광역시", "iPhone|서울"},
		{"कम|कमल", "कमी कमल", "कमल"},
		{"❤|spam", "spam❤\ufe0fspam", "spam|❤"},
	} {
		if got := strings.Join(found(new(Finder), strings.Split(c.list, "|"), c.text), "|"); got != c.want {
			t.Errorf("in %q: got %q, want %q", c.text, got, c.want)
		}
	}
}

// contains is the model: the word is somewhere with no run of letters across its ends.
func contains(text, word string) bool {
	splits := func(at int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at:])
		return strings.ContainsRune("aé", before) && strings.ContainsRune("aé", after)
	}
	for at := range text {
		if strings.HasPrefix(text[at:], word) && !splits(at) && !splits(at+len(word)) {
			return true
		}
	}
	return false
}

func TestFindsWhatSearchingForEachWordFinds(t *testing.T) {
	var reused Finder
	letters := rapid.RuneFrom([]rune("aé 北京"))
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.StringOfN(letters, 1, 4, -1), 0, 80).Draw(t, "list")
		text := rapid.StringOfN(letters, 0, 60, -1).Draw(t, "text")
		want := slices.DeleteFunc(slices.Sorted(slices.Values(list)), func(word string) bool { return !contains(text, word) })
		if got := found(&reused, list, text); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzAWordIsFoundInItself(f *testing.F) {
	f.Add("new 東京\u0301 \xff")
	f.Fuzz(func(t *testing.T, word string) {
		if word != "" && len(found(new(Finder), []string{word}, word)) != 1 {
			t.Errorf("%q is not found", word)
		}
	})
}
