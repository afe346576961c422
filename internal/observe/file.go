package observe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/itchyny/gojq"

	"github.com/tfrepro/tfrepro/internal/release"
)

// A Write is what a step did to a file. Was is nil if the file was not there, or if an earlier step
// of the run tells what it held. Now is nil if the step removed it.
type Write struct {
	Was *File `json:"was,omitempty"`
	Now *File `json:"now,omitempty"`
}

// A File is the content of a file: a Document if it is a state or a plan in JSON, and else Text.
type File struct {
	Document *Document `json:"document,omitempty"`
	// Text gives only the size and the hash of a file that is large or is no text.
	Text string `json:"text,omitempty"`
}

// maxFileText is the most of a file that is kept as text.
const maxFileText = 256 << 10

// ReadFile reads the content of a file that a step left.
func ReadFile(content string, r release.Release) *File {
	if d := readAnyDocument(content, r); d != nil {
		return &File{Document: d}
	}
	if len(content) > maxFileText || !utf8.ValidString(content) {
		content = fmt.Sprintf("(%d bytes, SHA-256 %.8x)", len(content), sha256.Sum256([]byte(content)))
	}
	return &File{Text: content}
}

// LockFile is the name of the dependency lock file.
const LockFile = ".terraform.lock.hcl"

// LockedProviders returns the lines of a lock file that name its providers, in order. The rest is
// checksums and comments, which differ between releases that behave alike.
func LockedProviders(content string) string {
	var lines []string
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, `provider "`) {
			lines = append(lines, asTerraform.Replace(line))
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

// readAnyDocument reads a state file, or what show -json prints. For anything else it returns nil.
func readAnyDocument(content string, r release.Release) *Document {
	if !strings.HasPrefix(content, "{") || !strings.Contains(content, `"terraform_version"`) {
		return nil
	}
	read := ReadState
	if strings.Contains(content, `"planned_values"`) {
		read = ReadPlan
	} else if !strings.Contains(content, `"format_version"`) {
		read = readStateFile
	}
	d, err := read(content, r)
	if err != nil {
		return nil
	}
	return d
}

// A stateFile is version 4 of the format, which every supported release writes.
type stateFile struct {
	Version int
	Outputs map[string]struct {
		Value     Value
		Sensitive bool
	}
	Resources []struct {
		Module, Type, Name string
		Mode               tfjson.ResourceMode
		Instances          []struct {
			Key                 Value `json:"index_key"`
			Status, Deposed     string
			Attributes          Value
			CreateBeforeDestroy bool `json:"create_before_destroy"`
			// Each path has steps whose value is an attribute's name, or a typed index.
			Sensitive [][]struct{ Value Value } `json:"sensitive_attributes"`
		}
	}
}

// readStateFile gives nearly what ReadState does, with no run of Terraform and its providers.
func readStateFile(content string, r release.Release) (*Document, error) {
	var state stateFile
	if err := NewDecoder(content).Decode(&state); err != nil || state.Version != 4 {
		return nil, cmp.Or(err, fmt.Errorf("its version is %d", state.Version))
	}
	d := &Document{Objects: map[string]Object{}, Release: r}
	for name, o := range state.Outputs {
		d.Objects["output."+name] = Object{Value: o.Value, Sensitive: o.Sensitive}
	}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			name := address(resource.Module, resource.Mode, resource.Type, resource.Name)
			if instance.Key != nil {
				key, _ := gojq.Marshal(instance.Key)
				name += "[" + string(key) + "]"
			}
			if instance.Deposed != "" {
				name += " (deposed " + instance.Deposed + ")"
			}
			o := Object{Value: untyped(instance.Attributes), Sensitive: map[string]Value{}}
			for _, path := range instance.Sensitive {
				var keys []string
				for _, step := range path {
					keys = append(keys, fmt.Sprint(untyped(step.Value)))
				}
				o.Sensitive = flag(o.Sensitive, o.Value, keys)
			}
			if instance.Status == "tainted" {
				o.Traits = append(o.Traits, instance.Status)
			}
			if instance.CreateBeforeDestroy {
				o.Traits = append(o.Traits, "create_before_destroy")
			}
			d.Objects[name] = o
		}
	}
	return d, nil
}

// untyped drops the type that a state file keeps beside a value whose attribute has none.
func untyped(v Value) Value {
	switch v := v.(type) {
	case map[string]Value:
		_, isCompound := v["type"].([]Value)
		isType := isCompound || v["type"] == "string" || v["type"] == "number" || v["type"] == "bool"
		if inner, has := v["value"]; has && isType && len(v) == 2 {
			return inner
		}
		for key, element := range v {
			v[key] = untyped(element)
		}
	case []Value:
		for i, element := range v {
			v[i] = untyped(element)
		}
	}
	return v
}

// flag returns a tree of marks for a value, with the part at a path marked too. A path into a set
// names no index, and marks all of it.
func flag(marks, value Value, keys []string) Value {
	if len(keys) == 0 || marks == true {
		return true
	}
	part, exists := Descend(value, keys[:1])
	if _, err := strconv.Atoi(keys[0]); !exists {
		if _, isList := value.([]Value); isList && err != nil {
			return true
		}
		return marks
	}
	tree, isTree := marks.(map[string]Value)
	if !isTree {
		tree = map[string]Value{}
	}
	tree[keys[0]] = flag(tree[keys[0]], part, keys[1:])
	return tree
}
