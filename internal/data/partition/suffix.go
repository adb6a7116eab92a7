package partition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// SenderBytes is the length of a Suffix's Sender.
const SenderBytes = 12

// suffixBytes leaves room for numbers that outgrow their padding.
const suffixBytes = len("-0000000000000000--00000-00000") + SenderBytes + 4

var (
	suffixGlob    = "-" + strings.Repeat("?", 16) + "-" + strings.Repeat("?", SenderBytes) + "-?????*-?????*"
	suffixPattern = regexp.MustCompile(`-(\d{16,19})-([0-9a-z]{12})-(\d{5,9})-(\d{5,9})$`)
)

// Suffix makes a file's name unique, also among the other partitions' files. Names sort in order of writing.
type Suffix struct {
	Sequence int64
	Sender   string // in lower case letters and digits
	// Partition numbers the partitions of one shipment, and File the files of each.
	Partition, File int
}

func (s Suffix) String() string {
	return fmt.Sprintf("-%016d-%s-%05d-%05d", s.Sequence, s.Sender, s.Partition, s.File)
}

// Cut takes apart the path of a file within Root. It reports false for one that is not of a series.
func (p *Pattern) Cut(file string) (partition string, suffix Suffix, ok bool) {
	file, hasExtension := strings.CutSuffix(file, p.Extension)
	parts := suffixPattern.FindStringSubmatch(file)
	if !hasExtension || parts == nil {
		return "", Suffix{}, false
	}
	sequence, err := strconv.ParseInt(parts[1], 10, 64)
	suffix = Suffix{Sequence: sequence, Sender: parts[2]}
	suffix.Partition, _ = strconv.Atoi(parts[3]) // they have few digits
	suffix.File, _ = strconv.Atoi(parts[4])
	return strings.TrimSuffix(file, parts[0]), suffix, err == nil
}
