package project

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Reasons to leave a file out.
const (
	stateLeftOut = "state may hold secrets; --include-state takes it"
	keyFile      = "it looks like a key file; --include-keys takes it"
)

// maxFolders bounds a search through a tree.
const maxFolders = 10 * scenario.MaxFiles

var (
	keyNameRE    = text.Regexp(`(?i)(?:^|/)(?:id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|\.env(?:\.[^/]*)?|\.netrc|\.terraformrc|[^/]*credentials(?:\.[^/]*)?|kubeconfig|[^/]*\.(?:pem|key|p12|pfx|jks|ppk|kubeconfig))$`)
	privateKeyRE = text.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY`)
	// The backend's settings are in this file, and Terraform would use them.
	backendFileRE = text.Regexp(`(?:^|/)\.terraform/terraform\.tfstate$`)
	internalRE    = text.Regexp(`(?:^|/)\.(?:git|terraform)/`)
)

func (c *collector) read(name string) ([]byte, error) {
	r, err := c.tree.open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return text.ReadLimited(r, scenario.MaxSize, "a scenario")
}

// takeRead takes the files that a path in the module dir stands for.
func (c *collector) takeRead(p tfconfig.Path, dir string) {
	from := p.From(c.root, dir)
	if inTree := c.inTree(from, p.Pattern); filepath.IsAbs(p.Pattern) && len(c.paths) > 0 && !draft.Leaves(".", inTree) {
		from, p.Pattern = ".", inTree
	}
	name := path.Join(from, p.Pattern)
	c.named[name] = c.named[name] || p.Function != ""
	// A project must not be able to pull the user's other files into a scenario.
	inModule := p.InModule && !draft.Leaves(".", p.Pattern)
	isRead := c.exact && p.Function != "" && !path.IsAbs(p.Pattern) && !strings.HasPrefix(p.Pattern, "~")
	if draft.Leaves(from, p.Pattern) && !inModule && !isRead {
		if p.Function != "" {
			c.draft.Notef("%s is outside the folder, and is left out", p.Pattern)
		}
		return
	}
	if path.Base(name) == "*" && p.Function != "fileset" {
		if c.computesNames = true; !c.exact {
			c.draft.Notef("a call of %s computes its file's name; if a file is missing, add it with --include", p.Function)
		}
		return
	}
	c.takeAll(from, p.Pattern, false)
}

// takeAll takes the files that a pattern matches, and returns their number. In it, ** is any number
// of folders. A folder that is asked for is taken whole.
func (c *collector) takeAll(dir, pattern string, asked bool) (matched int) {
	first, rest, more := strings.Cut(path.Clean(pattern), "/")
	switch {
	case c.err != nil || len(c.listings) > maxFolders:
		return 0
	case more && !strings.ContainsAny(first, "*?[{"):
		return c.takeAll(path.Join(dir, first), rest, asked)
	case first == "**" && more:
		matched = c.takeAll(dir, rest, asked)
	}
	entries := c.list(dir)
	if _, found := slices.BinarySearch(entries, first); !found && !asked && !strings.ContainsAny(first, "*?[{") {
		return 0
	}
	for _, entry := range entries {
		base, isDir := strings.CutSuffix(entry, "/")
		name := path.Join(dir, base)
		switch {
		case !matches(first, base), isDir && strings.HasPrefix(base, ".") && base != first:
		case isDir && first == "**":
			matched += c.takeAll(name, pattern, asked)
		case isDir && more:
			matched += c.takeAll(name, rest, asked)
		case isDir && asked:
			matched += c.takeAll(name, "**", asked)
		case !isDir && !more:
			c.take(name, asked)
			matched++
		}
	}
	return matched
}

// matches is path.Match with the {a,b} of fileset.
func matches(pattern, name string) bool {
	before, rest, _ := strings.Cut(pattern, "{")
	if choices, after, ok := strings.Cut(rest, "}"); ok {
		return slices.ContainsFunc(strings.Split(choices, ","), func(choice string) bool {
			ok, _ := path.Match(before+choice+after, name)
			return ok
		})
	}
	ok, _ := path.Match(pattern, name)
	return ok || pattern == name
}

// take adds a file, unless it has been seen or is to be left out. It reports whether it did.
func (c *collector) take(name string, asked bool) bool {
	if _, taken := c.files[name]; taken || c.err != nil || (c.seen[name] && !asked) {
		return false
	}
	c.seen[name] = true
	data, why, err := c.load(name, asked)
	switch {
	case err != nil:
		c.err = fmt.Errorf("%s: %w", name, err)
	case why != "":
		c.draft.Notef("%s is left out: %s", name, why)
		if tfconfig.KindOf(name) == tfconfig.Config || tfconfig.LoadsItself(name) {
			mend := "put an ordinary file in its place"
			if why == keyFile {
				mend = "give --include-keys"
			}
			c.draft.Lacks(result.Unchecked{Input: name, Why: "is left out", Mend: mend})
		}
	case len(c.files) == scenario.MaxFiles:
		c.err = fmt.Errorf("more than %d files, the limit for a scenario", scenario.MaxFiles)
	case c.size+len(data) > scenario.MaxSize:
		c.err = fmt.Errorf("with %s the files are larger than %s, the limit for a scenario", name, text.Size(scenario.MaxSize))
	default:
		c.files[name], c.size = data, c.size+len(data)
		if !c.exact {
			c.remark(name, data)
		}
		return true
	}
	return false
}

func isStorable(name string) bool {
	_, err := scenario.CleanName(strings.ReplaceAll(name, "../", ""))
	return err == nil && strings.TrimSpace(name) == name
}

// load returns a file's content, or why it is left out.
func (c *collector) load(name string, asked bool) (data []byte, why string, err error) {
	isConfig := tfconfig.IsConfig(name)
	switch {
	case !isStorable(name):
		return nil, "a scenario cannot hold a file of that name", nil
	case backendFileRE().MatchString(name):
		return nil, "it points to the real backend", nil
	case asked:
	case internalRE().MatchString(vendor(name)):
		return nil, "it is in .git or .terraform; --include takes it", nil
	case !c.State && !isConfig && c.holdsState(name):
		return nil, stateLeftOut, nil
	case keyNameRE().MatchString(name) && !isConfig && !strings.Contains(name, ".tfvars") && !c.Keys:
		return nil, keyFile, nil
	}
	if data, err = c.read(name); errors.Is(err, errLink) {
		return nil, errLink.Error(), nil
	} else if err != nil && c.exact {
		return nil, err.Error(), nil
	} else if err != nil {
		return nil, "", err
	}
	if !c.exact && (bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))) {
		decoded, err := text.Decode(data)
		if err != nil {
			return nil, "", err
		}
		data = []byte(decoded)
		c.draft.Notef("%s is UTF-16, which Terraform does not read; it is now UTF-8", name)
	}
	switch {
	case c.exact && !asked && len(data) > maxSnapshotFile:
		return nil, "it is large; --include takes it", nil
	case !isConfig && !c.exact && !text.IsText(data):
		return nil, "a scenario cannot hold binary data", nil
	case !isConfig && !asked && !c.Keys && !c.holdsState(name) && privateKeyRE().Match(data):
		return nil, keyFile, nil
	}
	return data, "", nil
}

func (c *collector) remark(name string, data []byte) {
	holdsValues := strings.Contains(name, ".tfvars") || strings.Contains(name, ".tfstate") || tfconfig.IsState(data)
	isTerraforms := tfconfig.IsConfig(name) || holdsValues || strings.HasSuffix(name, ".hcl")
	if !isTerraforms && len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		c.draft.Notef("%s gains a final newline, which a scenario cannot leave out; that changes what reading it gives", name)
	}
	if privateKeyRE().Match(data) {
		c.draft.Notef("%s holds a private key; do not share the scenario as it is", name)
	} else if holdsValues {
		c.draft.Notef("%s is included; check it for secrets before sharing the scenario", name)
	}
}
