package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/text"
)

// The run's folder for stand-ins holds the declaration's files, and the objects.
const (
	filesDir    = "files"
	objectsDir  = "objects"
	mistakeFile = "mistake"
)

// A Remote is the world outside Terraform, as the stand-ins of one run see it. Terraform starts a
// provider several times in each command, so it is on disk: a file for each object, which holds
// null once the object is deleted.
type Remote struct {
	declaration *Declaration
	// root keeps a link that a sandboxed scenario has planted from leading outside.
	root *os.Root
}

// Install writes what the stand-ins need into a new folder.
func (d *Declaration) Install(dir string) (*Remote, error) {
	for name, data := range d.files {
		path := filepath.Join(dir, filesDir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, objectsDir), 0o755); err != nil {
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

func objectPath(typeName, id string) string {
	return filepath.Join(objectsDir, fmt.Sprintf("%s-%.24s.json", typeName, fsx.Hash(id)))
}

func idOf(object cty.Value) string {
	id, err := convert.Convert(field(object, "id"), cty.String)
	if err != nil || !present(id) {
		return ""
	}
	return id.AsString()
}

// load returns an object, which is null if it was deleted. found is false for one that was never stored.
func (r *Remote) load(res *resource, id string) (object cty.Value, found bool, err error) {
	data, err := r.readFile(objectPath(res.name, id))
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) {
		return cty.NilVal, false, nil
	}
	if err == nil {
		object, err = res.decode(data)
	}
	return object, true, err
}

func (r *Remote) save(res *resource, id string, object cty.Value) error {
	data, err := ctyjson.Marshal(cty.UnknownAsNull(object), res.objectType())
	if err != nil || id == "" {
		return err
	}
	// Instances whose configuration gives them the same id write at the same time.
	temporary, f, err := r.reserve(func(i int) string { return objectPath(res.name, id) + "." + strconv.Itoa(i) })
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return r.root.Rename(temporary, objectPath(res.name, id))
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

// newID returns an id that follows from the configuration, and that no object has had in this run.
func (r *Remote) newID(res *resource, config cty.Value) (id string, err error) {
	_, f, err := r.reserve(func(i int) string {
		hash := fsx.Hash(res.name, config.GoString(), strconv.Itoa(i))
		id = "id-" + hash[:8]
		if number, _ := strconv.ParseInt(hash[:7], 16, 64); res.attributes["id"].ty == cty.Number {
			id = strconv.FormatInt(number, 10)
		}
		return objectPath(res.name, id)
	})
	if err != nil {
		return "", err
	}
	return id, f.Close()
}

func (r *Remote) resource(typeName string) (*resource, error) {
	var known []string
	for _, p := range r.declaration.Providers {
		if res := p.types["resource"][typeName]; res != nil {
			return res, nil
		}
		known = append(known, sortedKeys(p.types["resource"])...)
	}
	return nil, fmt.Errorf("%s is not a stand-in resource type%s", typeName, text.Suggest(typeName, known))
}

// Delete deletes an object behind Terraform's back.
func (r *Remote) Delete(typeName, id string) error {
	res, err := r.resource(typeName)
	if err != nil {
		return err
	}
	return r.save(res, id, cty.NullVal(res.objectType()))
}

// Set changes one attribute or nested block of an object behind Terraform's back, and creates the
// object if there is none. value is JSON, or else a string.
func (r *Remote) Set(typeName, id, name, value string) error {
	res, err := r.resource(typeName)
	if err != nil {
		return err
	}
	types := res.objectType().AttributeTypes()
	ty, ok := types[name]
	if !ok {
		return fmt.Errorf("%s has no attribute %s, only %s", typeName, name, strings.Join(sortedKeys(types), ", "))
	}
	object, _, err := r.load(res, id)
	if err != nil {
		return err
	}
	if !present(object) {
		null := cty.NullVal(res.objectType())
		o := &operation{resource: res, scope: scope{cty.StringVal("import"), null, null, cty.DynamicVal}}
		object = o.invent(id)
	}
	values := fields(object)
	data := []byte(value)
	switch quoted := strings.HasPrefix(value, `"`) || value == "null"; {
	case !json.Valid(data), ty == cty.String && !quoted:
		values[name], err = convert.Convert(cty.StringVal(value), ty)
	case ty == cty.DynamicPseudoType:
		values[name], err = untyped(data)
	default:
		values[name], err = ctyjson.Unmarshal(data, ty)
	}
	if err != nil {
		return fmt.Errorf("%s does not suit %s.%s: %w", value, typeName, name, err)
	}
	return r.save(res, id, cty.ObjectVal(values))
}

// untyped reads JSON of any shape.
func untyped(data []byte) (cty.Value, error) {
	var v ctyjson.SimpleJSONValue
	err := v.UnmarshalJSON(data)
	return v.Value, err
}
