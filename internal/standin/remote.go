package standin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/text"
)

// The run's folder for stand-ins holds the declaration's files, the identities that the scenario's
// state shows, the objects, and an empty file for each call of a function that counts its calls.
const (
	filesDir       = "files"
	objectsDir     = "objects"
	callsDir       = "calls"
	identitiesFile = "identities.json"
	mistakeFile    = "mistake"
	unrecordedFile = "unrecorded"
)

// A Remote is the world outside Terraform, as the stand-ins of one run see it. Terraform starts a
// provider several times in each command, so it is on disk: a file for each object.
type Remote struct {
	declaration *Declaration
	// root keeps a link that a sandboxed scenario has planted from leading outside.
	root *os.Root
	// step is the recorded step that is being run, or 0.
	step int
}

// Install writes what the stand-ins need into a new folder. work is the run's work folder.
func (d *Declaration) Install(dir, work string) (*Remote, error) {
	inJSON, _ := json.Marshal(filepath.ToSlash(work)) // a string always encodes
	for name, data := range d.files {
		if recording.Is(data) {
			data = bytes.ReplaceAll(data, []byte(recording.WorkMark), inJSON[1:len(inJSON)-1])
		}
		path := filepath.Join(dir, filesDir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return nil, err
		}
	}
	identities, err := json.Marshal(d.stateIdentities)
	if err := errors.Join(err, os.MkdirAll(filepath.Join(dir, objectsDir), 0o755), os.MkdirAll(filepath.Join(dir, callsDir), 0o755),
		os.WriteFile(filepath.Join(dir, identitiesFile), identities, 0o644)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &Remote{declaration: d, root: root}, err
}

// Close releases the folder.
func (r *Remote) Close() error { return r.root.Close() }

// Mistake returns what a stand-in could not do, such as evaluate one of its expressions, or "".
// After one, the run shows nothing about Terraform.
func (r *Remote) Mistake() string {
	data, _ := r.readFile(mistakeFile)
	return string(data)
}

// readFile does not wait on a pipe that a scenario has put in a file's place.
func (r *Remote) readFile(name string) ([]byte, error) {
	if info, err := r.root.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", name)
	}
	return r.root.ReadFile(name)
}

// reserve creates the first of a series of files that does not exist yet.
func (r *Remote) reserve(name func(i int) string) (string, *os.File, error) {
	for i := 0; ; i++ {
		f, err := r.root.OpenFile(name(i), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if !errors.Is(err, fs.ErrExist) {
			return name(i), f, err
		}
	}
}

// operationOn returns an operation on an object for a command of the script. Several providers may
// have its type, so it takes the one that wrote the object, or else the first that has the attribute.
func (r *Remote) operationOn(typeName, id, attribute string) (*operation, error) {
	var known []string
	var owners []*Provider
	for _, p := range r.declaration.Providers {
		if p.types[Resource][typeName] != nil {
			owners = append(owners, p)
		}
		known = append(known, sortedKeys(p.types[Resource])...)
	}
	if len(owners) == 0 {
		return nil, fmt.Errorf("%s is not a stand-in resource type%s", typeName, text.Suggest(typeName, known))
	}
	stored, err := r.readRecord(objectPath(typeName, id))
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(owners, func(p *Provider) bool {
		if stored != nil {
			return stored.Provider == p.Source.String()
		}
		return p.types[Resource][typeName].existing[id] != nil
	})
	if i < 0 {
		i = slices.IndexFunc(owners, func(p *Provider) bool { return p.types[Resource][typeName].has(attribute) })
	}
	owner := owners[max(i, 0)]
	// The provider's arguments are not known outside Terraform.
	return newOperation(owner, owner.types[Resource][typeName], r, "import", cty.DynamicVal), nil
}

// Delete deletes an object behind Terraform's back.
func (r *Remote) Delete(typeName, id string) error {
	o, err := r.operationOn(typeName, id, "id")
	if err != nil {
		return err
	}
	found, _, err := o.load(id)
	if err != nil {
		return err
	}
	return o.save(object{id: id, value: found.value, deleted: true})
}

// Set changes one attribute or nested block of an object behind Terraform's back, and creates the
// object if there is none. value is JSON, or else a string.
func (r *Remote) Set(typeName, id, name, value string) error {
	o, err := r.operationOn(typeName, id, name)
	if err != nil {
		return err
	}
	if !o.has(name) {
		return fmt.Errorf("%s has no attribute %s, only %s", typeName, name, strings.Join(sortedKeys(o.objectType().AttributeTypes()), ", "))
	}
	var v cty.Value
	data, ty := []byte(value), o.typeOf(name)
	switch quoted := strings.HasPrefix(value, `"`) || value == "null"; {
	case !json.Valid(data), ty == cty.String && !quoted:
		v, err = convert.Convert(cty.StringVal(value), ty)
	case ty == cty.DynamicPseudoType:
		v, err = untyped(data)
	default:
		v, err = ctyjson.Unmarshal(data, ty)
	}
	if err != nil {
		return fmt.Errorf("%s does not suit %s.%s: %w", value, typeName, name, err)
	}
	return o.change(id, func(values map[string]cty.Value) { values[name] = v })
}
