//go:build unix

package store

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	_ "github.com/hashicorp/hc-install/errors" // keeps the module in go.mod, for Dependabot to update

	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func TestHashicorpKeyIsTheOneInHCInstall(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/hashicorp/hc-install").Output()
	must(t, err)
	path := filepath.Join(strings.TrimSpace(string(dir)), "internal/pubkey/pubkey.go")
	source, err := os.ReadFile(path)
	if !bytes.Contains(source, []byte("`"+strings.TrimSpace(hashicorpKey)+"`")) {
		t.Errorf("HashiCorp's key has changed (%v); put the one of %s into hashicorp.asc", err, path)
	}
}

func TestReleaseOutlivesItsKey(t *testing.T) {
	m := &mirror{sites.New(t), t}
	m.Key = sites.NewKey(t, &packet.Config{KeyLifetimeSecs: 60, Time: func() time.Time { return time.Now().Add(-time.Hour) }})
	m.HashiCorp("terraform", "1.5.7", sites.Here(sites.Script("1.5.7")))
	m.Tofu("1.9.1", ".tar.gz", sites.Here(sites.Script("1.9.1")), true)
	s := open(t, m.config("official"))
	wantCore(t, s, "1.5.7")
	wantCore(t, s, "tofu@1.9.1")
}

// As 0.12 is: its plain signature is that of the key before.
func TestReleaseThatWasSignedAgain(t *testing.T) {
	m := newMirror(t)
	const dir, sums = "/terraform/1.5.7/", "terraform_1.5.7_SHA256SUMS"
	again := sums + "." + m.Key.PrimaryKey.KeyIdShortString() + ".sig"
	m.Files[dir+again], m.Files[dir+sums+".sig"] = m.Files[dir+sums+".sig"], m.Sign(sites.NewKey(t, nil), m.Files[dir+sums])
	m.Files[dir+"index.json"] = append([]byte(`{"shasums_signatures": ["`+sums+`.sig", "`+again+`"],`), m.Files[dir+"index.json"][1:]...)
	wantCore(t, open(t, m.config("official")), "1.5.7")
}

func TestAnIndexCannotPassOneVersionOffAsAnother(t *testing.T) {
	m := newMirror(t)
	for _, version := range []string{"2.1.2", "3.2.4"} {
		m.HashiCorp("terraform-provider-null", version, sites.Here("#!/bin/sh\n"))
	}
	const old, asked = "/terraform-provider-null/2.1.2/", "/terraform-provider-null/3.2.4/"
	for _, name := range []string{"index.json", "terraform-provider-null_2.1.2_SHA256SUMS", "terraform-provider-null_2.1.2_SHA256SUMS.sig"} {
		m.Files[asked+name] = m.Files[old+name]
	}
	_, err := open(t, m.config("official")).Provider(t.Context(), tfconfig.Source{Namespace: "hashicorp", Name: "null"}, "3.2.4")
	if err == nil || !strings.Contains(err.Error(), "not a file of that version") {
		t.Errorf("got %v", err)
	}
}
