package table

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

func keptTable(t testing.TB) Config {
	config := Config{Key: []string{"id"}, Dir: t.TempDir(), Keep: true, Definition: "first", Indexes: []Index{{}}}
	table := mustOpen(t, config)
	commit(t, table.Update(), numbered(0, 20)...)
	commit(t, table.Update(), version("3", "", 0))
	must(t, table.Close())
	return config
}

func edit(t *testing.T, path string, change func([]byte) []byte) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	data = change(data)
	must(t, os.WriteFile(path, data, 0o600))
	return data
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	config := keptTable(t)
	path := filepath.Join(config.Dir, manifestName)
	newer := edit(t, path, func(data []byte) []byte { data[len(manifestMagic)] = formatVersion + 1; return data })
	config.Definition = "second"
	if _, err := Open(config); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("got %v", err)
	}
	if data, _ := os.ReadFile(path); !bytes.Equal(data, newer) || isMissing(filepath.Join(config.Dir, logName(1))) {
		t.Error("the folder was changed")
	}
}

func TestAnotherDefinitionStartsEmpty(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"definition": func(c *Config) { c.Definition = "second" },
		"key":        func(c *Config) { c.Key = []string{"other"} },
		"normalize":  func(c *Config) { c.Normalize = event.Lower },
		"versioned":  func(c *Config) { c.Versioned = true },
	} {
		config := keptTable(t)
		change(&config)
		if table := mustOpen(t, config); table.Stats().Rows != 0 || table.Checkpoint() != nil {
			t.Errorf("rows outlive a change of %s", name)
		}
	}
}

func TestReplacedLogsAreRemoved(t *testing.T) {
	config := keptTable(t)
	table := mustOpen(t, config)
	for i := range 4 {
		commit(t, table.Replace(anyShrink), numbered(i, 10)...)
	}
	must(t, table.Sync())
	if logs, _ := filepath.Glob(filepath.Join(config.Dir, "*"+logSuffix)); len(logs) != 1 {
		t.Errorf("logs left: %v", logs)
	}
}

// FuzzDamage changes or cuts a stored file. Every answer must be right or an error.
func FuzzDamage(f *testing.F) {
	for file := range uint8(3) {
		f.Add(file, uint16(50), uint8(1), false)
		f.Add(file, uint16(9), uint8(0xff), true)
		f.Add(file, uint16(30), uint8(0), true)
	}
	pristine := keptTable(f)
	f.Fuzz(func(t *testing.T, file uint8, at uint16, flip uint8, onDisk bool) {
		config := pristine
		config.Dir = t.TempDir()
		must(t, os.CopyFS(config.Dir, os.DirFS(pristine.Dir)))
		name := []string{manifestName, logName(1), slotsName}[file%3]
		edit(t, filepath.Join(config.Dir, name), func(data []byte) []byte {
			data[int(at)%len(data)] ^= flip
			if flip == 0 {
				return data[:int(at)%len(data)]
			}
			return data
		})
		if onDisk {
			config.Budget = NewBudget(0)
		}
		table, err := Open(config)
		if err != nil {
			if name == slotsName {
				t.Errorf("slots were not rebuilt: %v", err)
			}
			return
		}
		defer table.Close()
		for i, row := range numbered(0, 20) {
			q := []Query{{Key: row.Key}}
			err := table.View().Lookup(0, q, new(event.Arena))
			if err == nil && (i == 3 && q[0].Miss != Deleted || i != 3 && !bytes.Equal(q[0].Row, row.JSON)) {
				t.Errorf("key %d gives %v %s", i, q[0].Miss, q[0].Row)
			}
		}
	})
}

func FuzzRecord(f *testing.F) {
	sample := record{flags: hasVersion | hasChecksum, key: []byte("k"), body: []byte("{}"), previous: 8, link: 9, older: 8, depth: 2}
	sample.measure()
	f.Add(sample.appendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		const offset = 1 << 30
		var first, second record
		if !first.decode(data, offset) {
			return
		}
		if !second.decode(first.appendTo(nil), offset) || !bytes.Equal(first.appendTo(nil), second.appendTo(nil)) {
			t.Errorf("%+v comes back as %+v", first, second)
		}
	})
}
