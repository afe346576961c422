package standin

import "testing"

// On Windows the provider is a copy of the program, which has only its path to go by.
func TestACopyFindsItsProvider(t *testing.T) {
	d, diags := parse([]byte(`provider "p" { source = "a/p" }
provider "p" { source = "example.com/a/p" }
provider "p" { source = "b/p" }
provider "q" {}
`), 1, nil, nil, nil)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	for path, want := range map[string]string{
		"providers/registry.terraform.io/a/p/1.0.0/windows_amd64/terraform-provider-p_v1.0.0.exe": "a/p",
		"providers/registry.terraform.io/b/p/1.0.0/windows_amd64/terraform-provider-p_v1.0.0.exe": "b/p",
		"providers/example.com/a/p/1.0.0/windows_amd64/terraform-provider-p_v1.0.0.exe":           "example.com/a/p",
		"terraform.d/plugins/terraform-provider-q_v1.0.0.exe":                                     "hashicorp/q",
	} {
		if got := d.installedAt(path); got == nil || got.Source.String() != want {
			t.Errorf("%s: got %v, want %s", path, got, want)
		}
	}
}
