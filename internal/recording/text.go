package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A recording starts with title and the version of its format.
const title, version = "tfrepro recording ", "1"

// Is reports whether a file starts as a recording does.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(title)) }

// A field is one kind of line in an answer.
type field struct {
	name  string
	read  func(a *Answer, value []byte) error
	write func(a *Answer) []Value
}

// one is a field that an answer has once, unless it is zero.
func one[T any](name string, at func(*Answer) *T) field {
	var zero T
	absent := marshal(zero)
	return field{name, func(a *Answer, value []byte) error { return unmarshal(value, at(a)) }, func(a *Answer) []Value {
		if v := marshal(*at(a)); v != absent {
			return []Value{v}
		}
		return nil
	}}
}

// each is a field that has a line for each element.
func each[T any](name string, at func(*Answer) *[]T) field {
	read := func(a *Answer, value []byte) error {
		var element T
		err := unmarshal(value, &element)
		*at(a) = append(*at(a), element)
		return err
	}
	return field{name, read, func(a *Answer) (values []Value) {
		for _, element := range *at(a) {
			values = append(values, marshal(element))
		}
		return values
	}}
}

// raw is a field that is a Value. Those are most of a recording, and are decoded only when they are needed.
func raw(name string, at func(*Answer) *Value) field {
	read := func(a *Answer, value []byte) error {
		if *at(a) = Value(value); !json.Valid(value) {
			return errors.New("it is not JSON")
		}
		return nil
	}
	return field{name, read, func(a *Answer) []Value {
		return slices.DeleteFunc([]Value{*at(a)}, func(v Value) bool { return v == "" })
	}}
}

var fields = []field{
	one("step", func(a *Answer) *int { return &a.Step }),
	each("for", func(a *Answer) *[]string { return &a.For }),
	one("instance", func(a *Answer) *string { return &a.Instance }),
	one("id", func(a *Answer) *string { return &a.ID }),
	raw("prior", func(a *Answer) *Value { return &a.Prior }),
	raw("config", func(a *Answer) *Value { return &a.Config }),
	raw("result", func(a *Answer) *Value { return &a.Result }),
	raw("changes", func(a *Answer) *Value { return &a.Changes }),
	raw("identity", func(a *Answer) *Value { return &a.Identity }),
	one("replace", func(a *Answer) *[]Path { return &a.Replace }),
	one("legacy", func(a *Answer) *bool { return &a.Legacy }),
	each("found", func(a *Answer) *[]Found { return &a.Found }),
	each("progress", func(a *Answer) *[]string { return &a.Progress }),
	each("diagnostic", func(a *Answer) *[]Diagnostic { return &a.Diagnostics }),
	one("crash", func(a *Answer) *string { return &a.Crash }),
}

func marshal[T any](v T) Value {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // the types of this package always encode
	return Value(strings.TrimSuffix(b.String(), "\n"))
}

func unmarshal[T any](data []byte, into *T) error {
	if !json.Valid(data) {
		return errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// String returns the answer as it is written.
func (a *Answer) String() string {
	var b strings.Builder
	b.WriteString(a.Topic.String() + "\n")
	for _, f := range fields {
		for _, value := range f.write(a) {
			b.WriteString("  " + f.name + " " + string(value) + "\n")
		}
	}
	return b.String()
}

// Format returns the text of a recording.
func (r Recording) Format() []byte {
	b := bytes.NewBufferString(title + version + "\n")
	for _, p := range r {
		b.WriteString("\nprovider " + p.Source + "\n")
		for _, a := range p.Answers {
			b.WriteString("\n" + a.String())
		}
	}
	return b.Bytes()
}

// An Error is a mistake in the text of a recording.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Parse reads the text of a recording. Its error is an *Error.
func Parse(data []byte) (Recording, error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	switch found, ok := strings.CutPrefix(strings.TrimSpace(string(first)), title); {
	case !ok:
		return nil, &Error{1, fmt.Errorf("a recording starts with %q", title+version)}
	case found != version:
		return nil, &Error{1, fmt.Errorf("the recording has format %.20q, and this tfrepro reads only %s; upgrade tfrepro", found, version)}
	}
	p := parser{line: 1}
	for line := range bytes.Lines(rest) {
		p.line++
		if err := p.read(line); err != nil {
			return nil, &Error{p.line, err}
		}
	}
	return p.Recording, nil
}

type parser struct {
	Recording
	line int
	// answer is the one whose fields are being read, or nil.
	answer *Answer
}

func (p *parser) read(line []byte) error {
	trimmed := bytes.TrimSpace(line)
	switch {
	case len(trimmed) == 0 || trimmed[0] == '#':
		return nil
	case line[0] == ' ' || line[0] == '\t':
		name, value, _ := bytes.Cut(trimmed, []byte(" "))
		return p.field(string(name), bytes.TrimSpace(value))
	}
	switch words := strings.Fields(string(trimmed)); {
	case len(words) == 2 && words[0] == "provider":
		p.Recording, p.answer = append(p.Recording, Provider{Source: words[1]}), nil
	case len(words) != 3 || !slices.Contains(operations(), Operation(words[0])):
		return fmt.Errorf("%.60q is neither a provider nor a heading such as \"read resource aws_vpc\"; a field must be indented", trimmed)
	case len(p.Recording) == 0:
		return errors.New("an answer must follow a line such as \"provider hashicorp/aws\"")
	default:
		p.answer = &Answer{Question: Question{Topic: Topic{Operation(words[0]), words[1], words[2]}}, Line: p.line}
		last := &p.Recording[len(p.Recording)-1]
		last.Answers = append(last.Answers, p.answer)
	}
	return nil
}

func (p *parser) field(name string, value []byte) error {
	if p.answer == nil {
		return errors.New("a field must follow the heading of an answer")
	}
	var names []string
	for _, f := range fields {
		if names = append(names, f.name); f.name != name {
			continue
		}
		if err := f.read(p.answer, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	return fmt.Errorf("%.40q is not a field of an answer (%s)", name, text.List(names, "or"))
}
