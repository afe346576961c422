package shrink_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/reduce/shrink"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func tidy(t *testing.T, source string) *testcase.Case {
	t.Helper()
	d, err := testcase.New(testenv.Scenario(t, source)).Tidy()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// Each file in testdata is a scenario, and then sections "=== PASS: KEY | KEY" with what it
// becomes. A KEY chooses the changes whose keys hold it.
func TestPasses(t *testing.T) {
	files, err := filepath.Glob(filepath.Join("testdata", "*.txt"))
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		sections := strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "=== ")
		for _, section := range sections[1:] {
			heading, want, _ := strings.Cut(section, "\n")
			t.Run(filepath.Base(file)+" "+heading, func(t *testing.T) {
				name, wanted, _ := strings.Cut(heading, ": ")
				before, passes := tidy(t, sections[0]), shrink.Passes(shrink.Guard{}, "")
				offer := passes[slices.IndexFunc(passes, func(p shrink.Pass) bool { return p.Name == name })].Offer(before)
				after, err := offer.Apply(slices.DeleteFunc(slices.Concat(offer.Groups...), func(key string) bool {
					return !slices.ContainsFunc(strings.Split(wanted, " | "), func(part string) bool { return strings.Contains(key, part) })
				}))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, string(after.Format())); diff != "" {
					t.Errorf("%s\noffered: %q", diff, offer.Groups)
				}
				if err := shrink.Improves(before, after); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestAGuardKeepsTheSubjectAndWhatItNeeds(t *testing.T) {
	before := tidy(t, `terraform init
terraform apply -auto-approve -var name=x
[symptom] exists farewell.txt
-- main.tf --
variable "name" {
  type = string
}
resource "null_resource" "writer" {
  provisioner "local-exec" {
    command = "echo ${var.name} > farewell.txt"
  }
}
resource "null_resource" "other" {}
`)
	changed := false
	for _, pass := range shrink.Passes(shrink.Guard{Steps: true, Subjects: []string{"farewell.txt"}}, "") {
		offer := pass.Offer(before)
		for _, key := range slices.Concat(offer.Groups...) {
			after, err := offer.Apply([]string{key})
			if err != nil {
				t.Fatal(err)
			}
			want, _, _ := strings.Cut(string(before.Format()), `resource "null_resource" "other"`)
			changed = true
			if string(after.Format()) != want {
				t.Errorf("%s %s gives:\n%s", pass.Name, key, after.Format())
			}
		}
	}
	if !changed {
		t.Error("the other resource was not offered")
	}
}

func TestImproves(t *testing.T) {
	const script, main = "env DIR=tmp\nexec sh -c 'rm -r $DIR/x'\n", "-- main.tf --\nlocals {\n  a = 1\n  b = local.a\n}\n"
	for after, want := range map[string]string{
		script + main:                                      "no simpler",
		"exec sh -c 'rm -r $DIR/x'\n" + main:               "$DIR is no longer set",
		script + strings.Replace(main, "  a = 1\n", "", 1): "local.a is no longer declared",
	} {
		if err := shrink.Improves(tidy(t, script+main), tidy(t, after)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
