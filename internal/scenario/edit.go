package scenario

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// SetHeader returns a scenario's file with another value for one header. Every other byte stays,
// and so do the encoding and the line ends. A header that is new goes after the last one that
// precedes the commands, or else before the first command.
func SetHeader(path string, data []byte, key, value string) ([]byte, error) {
	s, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	codec, mark := encoding.Nop, ""
	for bom, e := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": encoding.Nop,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if bytes.HasPrefix(data, []byte(bom)) {
			codec, mark = e, bom
		}
	}
	content, err := codec.NewDecoder().String(string(data[len(mark):]))
	if again, _ := codec.NewEncoder().String(content); err != nil || mark+again != string(data) {
		return nil, s.Errorf(0, "%w", errors.Join(errors.New("it is not valid UTF-16, so it cannot be edited without loss"), err))
	}
	separator := "\n"
	if !strings.Contains(content, "\n") && strings.Contains(content, "\r") {
		separator = "\r"
	}
	// Parse keeps line numbers, so the script's lines are the first of these.
	lines := strings.SplitAfter(content, separator)
	at, found := s.Lines[0].Number-1, false
	for i, line := range strings.Split(s.Script, "\n") {
		switch k, old, ok := HeaderLine(line); {
		case k == key:
			name, rest, _ := strings.Cut(lines[i], ":")
			if old == "" {
				rest = " " + value + strings.TrimLeft(rest, " \t")
			} else {
				rest = strings.Replace(rest, old, value, 1)
			}
			lines[i], found = name+":"+rest, true
		case ok && i+1 < s.Lines[0].Number:
			at = i + 1
		}
	}
	if !found {
		if strings.HasSuffix(lines[max(at-1, 0)], "\r\n") {
			separator = "\r\n"
		}
		lines = slices.Insert(lines, at, "# "+key+": "+value+separator)
	}
	content, err = codec.NewEncoder().String(strings.Join(lines, ""))
	return []byte(mark + content), err
}
