package secret

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func redacted(t *testing.T, content string) string {
	t.Helper()
	p := testenv.Scenario(t, content)
	var replacements []Replacement
	for _, s := range Find(p) {
		replacements = append(replacements, s.Replacements()[0])
	}
	s, err := Replace(p.Scenario, replacements)
	if err != nil {
		t.Fatal(err)
	}
	again := Find(testenv.Scenario(t, string(s.Format())))
	if len(again) > 0 {
		t.Errorf("with its secrets replaced, this still holds %s:\n%s", again, s.Format())
	}
	return string(s.Format())
}

const (
	plan      = "terraform plan\n"
	main      = plan + "-- main.tf --\n"
	sensitive = "-- v.tf --\nvariable \"x\" { sensitive = true }\n"
)

// In each case ZEBRA must go, and KEEP must stay.
func TestSecretsAreReplaced(t *testing.T) {
	for _, content := range []string{
		plan + sensitive + "-- terraform.tfvars --\nx = \"ZEBRA\"\ny = \"KEEP\"",
		plan + sensitive + "-- a.auto.tfvars.json --\n{\"x\": {\"a\": [\"ZEBRA<1>\"]}, \"y\": \"KEEP\"}",
		plan + sensitive + "-- prod.vars --\nx = <<E\n  one ZEBRA\n  two ZEBRA\nE",
		"env TF_VAR_x='it''s a ZEBRA'\n" + plan + sensitive,
		"env 'TF_VAR_x={a=\"ZEBRA\"}'\n" + plan + sensitive,
		"env 'TF_CLI_ARGS_plan=-var=x=ZEBRA'\n" + plan + sensitive,
		"terraform plan -var x=ZEBRA -var y=KEEP\n! stdout ZEBRA\n" + sensitive,
		"# symptom: ZEBRA\\.\\$1\nterraform plan -var 'x=ZEBRA.$1'\n" + sensitive,
		main + "variable \"x\" {\n  ephemeral = true\n  default = \"a\\\"ZEBRA\\\\$${b}\"\n}",
		plan + "-- main.tf.json --\n{\"variable\": {\"x\": {\"sensitive\": true, \"type\": \"string\", \"default\": \"ZEBRA\"}}}",
		main + "locals { p = { a = \"ZEBRA\", b = \"KEEP\" } }\nmodule \"m\" {\n source = \"./m\"\n x = local.p.a\n}\n" + sensitive,
		main + "variable \"k\" { default = \"ZEBRA\" }\nprovider \"aws\" {\n region = \"KEEP\"\n access_key = var.k\n}",
		main + "provider \"vsphere\" {\n  login {\n    user = \"ZEBRA\"\n  }\n}\nresource \"a_b\" \"c\" { user = \"KEEP\" }",
		main + "provider \"google\" { credentials = file(\"${path.module}/sa.json\") }\n-- sa.json --\n{\"client_email\": \"ZEBRA\"}",
		main + "output \"a\" { value = sensitive(\"ZEBRA\") }",
		main + "output \"a\" {\n  value = \"ZEBRA\"\n  sensitive = true\n}",
		main + "resource \"a_b\" \"c\" {\n  admin_password = \"pre1ZEBRA${var.a}\"\n  secret_name = \"KEEP\"\n  token_ttl = \"KEEP\"\n}",
		main + "resource \"aws_ssm_parameter\" \"c\" {\n  name = \"KEEP\"\n  value = \"ZEBRA\"\n}",
		main + "locals { env = [{ name = \"DB_PASSWORD\", value = \"ZEBRA\" }, { name = \"MODE\", value = \"KEEP\" }] }",
		main + "locals { a = \"{\\\"apiKey\\\": \\\"ZEBRA\\\"}\" }",
		main + "locals { url = \"postgres://me:ZEBRA@${var.host}/KEEP\" }",
		main + "locals { key = \"-----BEGIN RSA " + "PRIVATE KEY-----\\nMIIZEBRA\\nMIJZEBRA\\n-----END RSA PRIVATE KEY-----\" }",
		main + "locals {\n  key = <<E\n-----BEGIN " + "PRIVATE KEY-----\nMIIZEBRA\n-----END PRIVATE KEY-----\nE\n}",
		main + "# the old one: password = \"ZEBRA\"\nlocals { a = \"AKIA" + "ZEBRA7EXAMPLE123\", b = \"ghp_" + "ZEBRA0123456789012345678\" }",
		main + "locals { a = \"mysql --password ZEBRA1 -h KEEP\" }",
		main + "locals {\n  password = \"ZEBRAword\"\n  copy = \"WkVCUkF3b3Jk\"\n}",
		main + "resource \"a_b\" \"c\" { pin = \"ZEBRA\" }\n-- standin.hcl --\nprovider \"a\" {\n resource \"a_b\" {\n  pin = { optional = true, sensitive = true }\n }\n}",
		main + "locals { broken = \nclient_secret = \"ZEBRA\"",
		"env AWS_SECRET_ACCESS_KEY=ZEBRA AWS_REGION=KEEP\n" + plan,
		"terraform init -backend-config=secret_key=ZEBRA\n",
		plan + "-- values.yaml --\ndb:\n  password: ZEBRA # here\n  host: KEEP",
		plan + "-- credentials --\n[default]\naws_secret_access_key = ZEBRA/abc+1",
		main + "locals {\n y = yamldecode(file(\"a.yaml\"))\n x = sensitive(local.y.db.word)\n}\n-- a.yaml --\nKEEP:\n  zone: KEEP\ndb:\n  word: 'ZEBRA' # KEEP\n  host: KEEP",
		main + "locals {\n y = jsondecode(file(\"a.json\"))\n x = sensitive(local.y.db)\n}\n-- a.json --\n{\"db\": {\"word\": \"ZEBRA\"}, \"host\": \"KEEP\"}",
		plan + sensitive + "-- a.tfvars --\nx = <<E\nKEEP:\n  - KEEP: ZEBRA1\n  - ZEBRA2\nE",
		main + "locals {\n u = { a = { word = \"ZEBRA\", role = \"KEEP\" } }\n x = sensitive([for v in local.u : v.word])\n}",
		main + "resource \"a_b\" \"c\" {\n for_each = { KEEP = \"ZEBRA\" }\n password = each.value\n}",
		main + "locals { x = sensitive(replace(element([\"ZEBRA\"], 0), \"KEEP\", \"\")) }",
		main + "locals { x = sensitive(templatefile(\"KEEP\", { a = \"ZEBRA\" })) }",
		main + "locals { a = { dbPass = \"ZEBRA1\", passwords = [\"ZEBRA2\"], secrets = { a = \"ZEBRA3\" }, token_prod = \"ZEBRA4\", http_tokens = \"KEEP\" } }",
		plan + "-- a.sh --\nmysql -h KEEP -pZEBRA1\ncurl -u KEEP:ZEBRA2 KEEP\nmkdir -p KEEP\necho '<password>ZEBRA3</password>'",
		plan + `-- terraform.tfstate --
{"outputs": {"a": {"value": "ZEBRA1", "sensitive": true}, "b": {"value": "KEEP"}}, "resources": [
 {"type": "random_password", "instances": [{"attributes": {"result": "ZEBRA2", "id": "KEEP"}}]},
 {"type": "a_b", "instances": [{"attributes": {"tags": {"a": "ZEBRA3", "b": "KEEP"}, "master_password": "ZEBRA4"},
  "sensitive_attributes": [[{"type": "get_attr", "value": "tags"}, {"type": "index", "value": {"value": "a", "type": "string"}}]]}]}]}`,
	} {
		got := redacted(t, content)
		if strings.Contains(got, "ZEBRA") || strings.Contains(got, "WkVCUkF") || strings.Count(got, "KEEP") != strings.Count(content, "KEEP") {
			t.Errorf("got:\n%s", got)
		}
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	for _, content := range []string{
		main + "resource \"a_b\" \"c\" {\n  password=var.password\n  token = \"${random_password.a.result}\"\n  bypass = \"enabled\"\n}",
		main + "locals { a = \"https://example.com:8443/a@b\", header = \"Bearer ${var.token}\" }",
		main + "variable \"password\" {\n  type = string\n  description = \"The password of the database\"\n}",
		main + "terraform {\n  required_providers {\n    secret = { source = \"acme/secret\" }\n  }\n}",
		plan + "-- schema.json --\n{\"password\": {\"type\": \"string\"}}",
		plan + "-- a.yaml --\ntoken: ${token}",
	} {
		if found := Find(testenv.Scenario(t, content)); len(found) > 0 {
			t.Errorf("%s\nis taken to hold %s", content, found)
		}
	}
}

func TestAWordThatIsAlsoANameIsReplacedOnlyAsAValue(t *testing.T) {
	const content = "# title: the secret is printed\n" + plan + "! stdout %s\n-- main.tf --\n" +
		"variable \"secret\" {\n  sensitive = true\n  default = \"%s\"\n}\noutput \"secret\" { value = var.secret }\n"
	if got, want := redacted(t, strings.ReplaceAll(content, "%s", "secret")), strings.ReplaceAll(content, "%s", "redacted-1"); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestScrub(t *testing.T) {
	secrets := Find(testenv.Scenario(t, plan+sensitive+"-- a.tfvars --\nx = [\"correct horse ZEBRA staple\", \"0123456789ZEBRA9876\"]"))
	for output, want := range map[string]string{
		"it is \"correct horse\n│ ZEBRA staple\".": `it is "redacted".`,
		"cut: 0123456789ZEB...":                    "cut: redacted",
		`  + db_pass = "ZEBRA123"`:                 `  + db_pass = "redacted"`,
		"  + password = (sensitive value)":         "  + password = (sensitive value)",
		`  + password = "redacted-2"`:              `  + password = "redacted-2"`,
	} {
		if got := secrets.Scrub(output); got != want {
			t.Errorf("%q becomes %q, want %q", output, got, want)
		}
	}
}
