package draft

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

var pinRE = text.Regexp(`^\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?$`)

// needsNoAccount reports whether the real provider works with no account.
func needsNoAccount(s tfconfig.Source) bool {
	return s.Host == "" && s.Namespace == "hashicorp" &&
		slices.Contains([]string{"null", "local", "random", "time", "tls", "archive", "cloudinit", "template", "external"}, s.Name)
}

// takeLockFiles turns lock files into versions. Their checksums would refuse a stand-in.
func (d *Draft) takeLockFiles() {
	d.ForTofu = d.IsForTofu()
	d.Files = slices.DeleteFunc(d.Files, func(f *File) bool {
		if path.Base(f.Name) != ".terraform.lock.hcl" || f.target != "" {
			return false
		}
		for _, b := range tfconfig.Blocks(f.body(), "provider", 1) {
			d.SetVersion(b.Labels[0], tfconfig.Setting(b.Body, "version"))
		}
		d.Notef("%s is left out, since its checksums would refuse a stand-in or another build; its versions are kept", f.Name)
		return true
	})
}

// SetVersion records the version of a provider, unless one is known or either text is malformed.
func (d *Draft) SetVersion(provider, version string) {
	source, err := tfconfig.ParseSource(provider)
	if err != nil || !pinRE().MatchString(version) || d.Versions[source] != "" {
		return
	}
	if d.Versions == nil {
		d.Versions = map[tfconfig.Source]string{}
	}
	d.Versions[source] = version
}

// providers declares the stand-ins, and returns the pins for the header.
func (d *Draft) providers(ctx context.Context) (pins []string, err error) {
	sources := map[string][]byte{}
	for _, f := range d.Files {
		if tfconfig.IsConfig(f.path()) || f.isState() {
			sources[f.Name] = f.Data
		}
	}
	needs := tfconfig.Providers(sources)
	const most = 200
	if len(needs) > most {
		return nil, fmt.Errorf("more than %d providers, the limit for an import", most)
	}
	var remote []tfconfig.Need
	for _, need := range needs {
		version := d.version(need)
		switch {
		case !needsNoAccount(need.Source):
			remote = append(remote, need)
		// Of the types of those providers, only this one reaches a network.
		case d.usage.Sets(need.Source, standin.DataSource, "tls_certificate", "url"):
			d.Notef("data.tls_certificate would reach the network, so all of %s is a stand-in, and its keys are made up", need.Source.Name)
			remote = append(remote, need)
		default:
			version = d.available(ctx, need, version)
		}
		if version != "" {
			pins = append(pins, strings.TrimPrefix(need.Source.String(), "hashicorp/")+" "+version)
		}
	}
	switch {
	case len(remote) == 0 && d.Schema != nil:
		d.Notef("the schema is not used, since no provider here needs an account")
	case len(remote) > 0:
		err = d.declareMissing(ctx, remote)
	}
	return pins, cmp.Or(ctx.Err(), err)
}

// version returns the reporter's version of a provider, or "" if none is known that meets its constraints.
func (d *Draft) version(need tfconfig.Need) string {
	version := d.Versions[need.Source]
	if _, unmet := tfconfig.ChooseVersions([]string{version}, need.Constraints); unmet != "" {
		return ""
	}
	return version
}

// available returns the version to pin a real provider to, or "". If the sources lack the pinned one,
// or any that meets the constraints, the nearest takes its place, in the constraints too.
func (d *Draft) available(ctx context.Context, need tfconfig.Need, pinned string) string {
	const future = "9999.0.0"
	_, upperEnd := tfconfig.ChooseVersions([]string{future}, need.Constraints)
	if d.Store == nil || (pinned == "" && upperEnd == "") || d.isAbout("provider packages", "version constraint") {
		return pinned
	}
	nearest, err := d.Store.NearestProvider(ctx, need.For(d.IsForTofu()), pinned)
	if err != nil {
		d.Notef("it is not known whether the sources have the version of %s that is asked for: %v", need.Source, err)
		return pinned
	}
	_, unmet := tfconfig.ChooseVersions([]string{nearest}, need.Constraints)
	// Constraints that conflict are those of a scenario that upgrades the provider, or are its point.
	if nearest == pinned || (pinned == "" && (unmet == "" || conflict(need.Constraints))) {
		return pinned
	}
	d.Notef("no source has %s %s, so the nearest is used, %s; a bug of that provider may not show", need.Source, cmp.Or(pinned, unmet), nearest)
	d.relax(need.Source, nearest)
	return nearest
}

// conflict reports whether no version could meet all constraints.
func conflict(constraints []string) bool {
	return len((&standin.Provider{}).Versions(constraints)) > 1
}

// relax replaces each constraint on a provider that a version does not meet by that version.
func (d *Draft) relax(source tfconfig.Source, version string) {
	model := d.model()
	for _, f := range d.configs() {
		var edits []tfconfig.Edit
		for _, c := range tfconfig.Constraints(f.body()) {
			_, unmet := tfconfig.ChooseVersions([]string{version}, []string{tfconfig.String(c.Expr)})
			if unmet != "" && model.SourceOf(f.doc().Home, c.Provider) == source {
				edits = append(edits, tfconfig.EditAt(c.Expr.Range(), fmt.Sprintf("%q", version)))
			}
		}
		if len(edits) > 0 {
			f.Data, f.parsed = tfconfig.Splice(f.Data, edits), nil
		}
	}
}

// isAbout reports whether a symptom has one of these phrases.
func (d *Draft) isAbout(phrases ...string) bool {
	symptoms := strings.Join(d.Check.Symptoms, " ")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(symptoms, phrase) })
}

// IsForTofu reports whether the draft's providers and modules are to come from OpenTofu's registry.
func (d *Draft) IsForTofu() bool {
	return d.ForTofu || d.Reported.IsTofu() || slices.ContainsFunc(d.Files, func(f *File) bool {
		isLock := path.Base(f.Name) == ".terraform.lock.hcl"
		return path.Ext(f.Name) == ".tofu" || (isLock && bytes.Contains(f.Data, []byte(tfconfig.OpenTofuHost)))
	})
}
