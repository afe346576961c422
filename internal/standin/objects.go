package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// An object is a remote object.
type object struct {
	id string
	// value is kept when the object is deleted, so that an import by its identity finds it gone.
	value   cty.Value
	deleted bool
	// line is that of the recorded answer which gave the object, or 0.
	line int
}

// A record is the file of an object. An empty file only reserves an id.
type record struct {
	// Provider is the source of the provider that wrote it.
	Provider string          `json:"provider"`
	ID       string          `json:"id"`
	Deleted  bool            `json:"deleted"`
	Value    json.RawMessage `json:"value"`
	Line     int             `json:"line,omitempty"`
}

// objectPath leaves the provider out, because two that have the same type, as a provider and its
// fork do, manage the same objects.
func objectPath(typeName, id string) string {
	return filepath.Join(objectsDir, fmt.Sprintf("%s-%.24s.json", typeName, fsx.Hash(id)))
}

// readRecord returns nil if nothing is stored at path.
func (r *Remote) readRecord(path string) (*record, error) {
	data, err := r.readFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) {
		return nil, nil
	}
	stored := &record{}
	if err == nil {
		err = json.Unmarshal(data, stored)
	}
	return stored, err
}

// load returns an object of the operation's type. ok is false if none with that id was ever stored
// or declared.
func (o *operation) load(id string) (found object, ok bool, err error) {
	stored, err := o.remote.readRecord(objectPath(o.name, id))
	switch {
	case err != nil:
		return object{}, false, err
	case stored != nil:
		value, err := o.decode(stored.Value)
		return object{id: id, value: value, deleted: stored.Deleted}, true, err
	case o.existing[id] != nil:
		return object{id: id, value: o.declaredObject(id)}, true, nil
	}
	if found, ok := o.lastRead(id); ok {
		return found, true, nil
	}
	return object{id: id, value: cty.NullVal(o.objectType())}, false, nil
}

// declaredObject returns the object of a remote block. Its values take the place of a configuration.
func (o *operation) declaredObject(id string) cty.Value {
	inner, given := o.on(o.resource, "create"), map[string]cty.Value{}
	for name, expr := range o.existing[id] {
		given[name] = inner.evaluate(expr, inner.config, null(), o.typeOf(name))
	}
	inner.config = o.normal(cty.ObjectVal(given))
	return inner.invent(id, given)
}

// all returns the objects of the operation's type, deleted ones too, in order of id.
func (o *operation) all() []object {
	entries, err := fs.ReadDir(o.remote.root.FS(), objectsDir)
	o.failed(err)
	ids := sortedKeys(o.existing)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), o.name+"-") || !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		stored, err := o.remote.readRecord(filepath.Join(objectsDir, entry.Name()))
		if o.failed(err) || stored == nil {
			continue
		}
		// Another provider's type of the same name may be something else entirely.
		if _, err := o.decode(stored.Value); err == nil || stored.Provider == o.owner.Source.String() {
			ids = append(ids, stored.ID)
		}
	}
	slices.Sort(ids)
	var objects []object
	for _, id := range slices.Compact(ids) {
		if found, ok, err := o.load(id); !o.failed(err) && ok {
			objects = append(objects, found)
		}
	}
	return objects
}

func (o *operation) save(saved object) error {
	value, err := ctyjson.Marshal(cty.UnknownAsNull(saved.value), o.objectType())
	if err != nil || saved.id == "" {
		return err
	}
	data, err := json.Marshal(record{Provider: o.owner.Source.String(), ID: saved.id, Deleted: saved.deleted, Value: value, Line: saved.line})
	if err != nil {
		return err
	}
	// Instances whose configuration gives them the same id write at the same time.
	path := objectPath(o.name, saved.id)
	temporary, f, err := o.remote.reserve(func(i int) string { return path + "." + strconv.Itoa(i) })
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return o.remote.root.Rename(temporary, path)
}

// change edits the attributes of an object, which is invented if there is none.
func (o *operation) change(id string, edit func(values map[string]cty.Value)) error {
	found, _, err := o.load(id)
	if err != nil {
		return err
	}
	if found.deleted || !present(found.value) {
		found.value = o.invent(id, nil)
	}
	values := fields(found.value)
	edit(values)
	return o.save(object{id: id, value: cty.ObjectVal(values)})
}

// newID returns an id that follows from the configuration, and that no object has had in this run.
func (o *operation) newID() (id string, err error) {
	_, f, err := o.remote.reserve(func(i int) string {
		id = o.idFrom(fsx.Hash(o.name, o.config.GoString(), strconv.Itoa(i)))
		return objectPath(o.name, id)
	})
	if err != nil {
		return "", err
	}
	return id, f.Close()
}

func (o *operation) idFrom(hash string) string {
	if number, _ := strconv.ParseInt(hash[:7], 16, 64); o.has("id") && o.typeOf("id") == cty.Number {
		return strconv.FormatInt(number, 10)
	}
	return o.maker().resourceID(hash)
}
