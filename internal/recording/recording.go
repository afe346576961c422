// Package recording is the format in which a scenario keeps what real providers answered.
//
// A recording is text. Its first line has the format's version, a "provider" line starts the answers
// of one provider, and each answer is a heading with indented fields whose values are JSON (text.go).
// A Value is JSON too, and needs the schema to be understood (value.go).
package recording

import (
	"encoding/json"
	"errors"
	"slices"
)

// The names that a recording has in a scenario.
const (
	FileName   = "recording.txt"
	SchemaFile = "recording-schema.json"
	// StepVariable tells the stand-ins, in the environment, which recorded step is being run.
	StepVariable = "TFREPRO_RECORDED_STEP"
	// LabelArgument tells them which provider block or which instance asks, where that changes the answer.
	LabelArgument = "recorded_as"
	// DefaultLabel is that of a provider's configuration which has none.
	DefaultLabel = "default"
	// UsesArgument holds what a provider's configuration referred to, so that the order of a run stays.
	UsesArgument = "recorded_uses"
	// Withheld stands for a string that is never stored.
	Withheld = "not-recorded"
	// WorkMark stands for the work folder.
	WorkMark = "@WORK@"
)

// A Recording holds the answers of some providers.
type Recording []Provider

// A Provider is the answers of one provider, in the order in which they were given.
type Provider struct {
	// Source is its address, such as hashicorp/aws.
	Source  string
	Answers []*Answer
}

// An Operation is something that Terraform asks of a provider. The names are those of a stand-in's faults.
type Operation string

// The operations.
const (
	Validate  Operation = "validate"
	Configure Operation = "configure"
	Upgrade   Operation = "upgrade"
	Move      Operation = "move"
	Read      Operation = "read"
	Plan      Operation = "plan"
	Create    Operation = "create"
	Update    Operation = "update"
	Delete    Operation = "delete"
	Import    Operation = "import"
	Renew     Operation = "renew"
	Close     Operation = "close"
	Call      Operation = "call"
	Invoke    Operation = "invoke"
	List      Operation = "list"
)

func operations() []Operation {
	return []Operation{Validate, Configure, Upgrade, Move, Read, Plan, Create, Update, Delete, Import, Renew, Close, Call, Invoke, List}
}

// A Topic is an operation on a type.
type Topic struct {
	Operation Operation `json:"operation"`
	// Kind is the keyword that declares the type, such as "data". For the provider itself it is "provider".
	Kind string `json:"kind"`
	Type string `json:"type"`
}

func (t Topic) String() string { return string(t.Operation) + " " + t.Kind + " " + t.Type }

// A Question is the part of a request that decides its answer. The rest differs between releases.
type Question struct {
	Topic
	// ID is the id that is imported, or the type that an object is moved from.
	ID string
	// Config holds a function's arguments too, and the identity that is imported.
	Prior, Config Value
}

// An Answer is what a provider said to a question.
type Answer struct {
	Question
	// Line is where it starts in the text.
	Line int
	// Step is the first recorded step in which it was given, and For has the labels of the provider blocks that gave it.
	Step int
	For  []string
	// Instance is the label of the instance that got it, if others asked the same and got another.
	Instance string
	// Result is the object that was returned, or null. Changes takes its place if it is shorter.
	Result, Changes, Identity Value
	// Replace has the attributes that force replacement.
	Replace []Path
	// Legacy says that Terraform is to tolerate what the older provider SDK does.
	Legacy      bool
	Diagnostics []Diagnostic
	// Crash is what the provider printed as it ended without an answer.
	Crash string
	// Progress has the messages of an action, and Found the objects of a list or an import.
	Progress []string
	Found    []Found
}

// A Diagnostic is an error or a warning.
type Diagnostic struct {
	Warning bool   `json:"warning,omitempty"`
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	Path    Path   `json:"path,omitempty"`
}

// A Found is one object of several that an answer has.
type Found struct {
	// Name is the name to display in a list, or the type of an imported object.
	Name     string `json:"name"`
	Object   Value  `json:"object,omitempty"`
	Identity Value  `json:"identity,omitempty"`
}

// Fails reports whether the answer is an error or a crash.
func (a *Answer) Fails() bool {
	return a.Crash != "" || slices.ContainsFunc(a.Diagnostics, func(d Diagnostic) bool { return !d.Warning })
}

// A Path leads into an object.
type Path []Step

func (p Path) String() string { return string(marshal(p)) }

// A Step is an attribute's name, a map's key or a list's index. It is written as "name", ["key"] or 0.
type Step struct {
	Name  string
	Key   *string
	Index *int64
}

// MarshalJSON writes the step.
func (s Step) MarshalJSON() ([]byte, error) {
	switch {
	case s.Key != nil:
		return json.Marshal([]string{*s.Key})
	case s.Index != nil:
		return json.Marshal(*s.Index)
	}
	return json.Marshal(s.Name)
}

// UnmarshalJSON reads the step.
func (s *Step) UnmarshalJSON(data []byte) error {
	var key []string
	var index int64
	switch {
	case json.Unmarshal(data, &s.Name) == nil:
	case json.Unmarshal(data, &index) == nil:
		s.Index = &index
	case json.Unmarshal(data, &key) == nil && len(key) == 1:
		s.Key = &key[0]
	default:
		return errors.New(`a step of a path is "name", ["key"] or a number`)
	}
	return nil
}
