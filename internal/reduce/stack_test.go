package reduce_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// planted is the private text of a generated stack, in lower case.
func planted() []string {
	return []string{"globex", "tr0ub4dor", "739104826551", "10.83.", "203.77.41.9", "hank.scorpio", "cypress creek"}
}

func leaks(s *scenario.Scenario) []string {
	content := strings.ToLower(string(s.Format()))
	return slices.DeleteFunc(planted(), func(secret string) bool { return !strings.Contains(content, secret) })
}

// A buriedBug is a scenario of the corpus, and how it is tied into a stack.
type buriedBug struct {
	name, bad, good string
	// filler is the type of the stack's own resources, and field the map that takes their settings.
	filler, field string
	// weave holds pairs of old and new text, which make the bug's blocks private and dependent on the rest.
	weave []string
	// slow marks a script with several applies, which is measured only at the smaller size.
	slow bool
}

func buriedBugs() []buriedBug {
	return []buriedBug{
		{"tf-var-collection-rejected-at-apply", "1.10.0", "1.9.8", "terraform_data", "input", []string{"ports", "globex_ports"}, false},
		{
			"element-negative-index-tuple", "1.10.0", "1.13.5", "terraform_data", "input",
			[]string{`"spring"`, "module.globex_network.label", `"summer"`, "local.office"}, false,
		},
		{"templatefile-sensitive-vars-panic", "1.10.0", "1.9.8", "terraform_data", "input", []string{
			`"swordfish"`, "var.db_password", "swordfish", "Tr0ub4dor&3x", "dsn", "globex_dsn",
		}, false},
		{"count-self-reference-crash", "1.9.1", "1.9.2", "null_resource", "triggers", []string{
			"loop", "globex_worker", "  count =", "  triggers = { db = module.globex_database.endpoint, account = var.account }\n  count =",
		}, false},
		{"deposed-gone-precondition-crash", "1.10.0", "1.9.8", "terraform_data", "input", []string{
			"note", "globex_licence", "content  = var.edition", `content  = "${var.edition} ${module.globex_app.label} ${local.office}"`,
		}, true},
		{"dynamic-block-deferred-two", "0.13.7", "1.3.9", "edge_service", "settings", []string{
			"east", "203.77.41.9", `"first" {}`, `"first" { triggers = { network = module.globex_network.endpoint } }`,
		}, false},
	}
}

const stackRoot = `# Globex Corporation, production. Ask hank.scorpio@globex.com before you change this.
variable "account" {
  description = "The Globex account that pays for this"
  type        = string
  default     = "739104826551"
}

variable "db_password" {
  type = string
}

locals {
  office = "15201 Maple Systems Road, Cypress Creek"
  tags = {
    company = "Globex"
    owner   = "hank.scorpio@globex.com"
    role    = "arn:aws:iam::${var.account}:role/globex-deploy"
  }
}

module "globex_network" {
  source   = "./modules/network"
  prefix   = "globex-${var.account}"
  upstream = "203.77.41.9"
  tags     = local.tags
}

module "globex_database" {
  source   = "./modules/database"
  prefix   = module.globex_network.label
  upstream = "${module.globex_network.endpoint}?password=${var.db_password}"
  tags     = merge(local.tags, { tier = "data" })
}

module "globex_app" {
  source   = "./modules/app"
  prefix   = "globex-app"
  upstream = module.globex_database.endpoint
  tags     = local.tags
}
`

const moduleInterface = `variable "prefix" {
  type = string
}

variable "upstream" {
  description = "Where Globex traffic goes next"
  type        = string
}

variable "tags" {
  type    = map(string)
  default = {}
}

output "label" {
  value = lower("${var.prefix}-%s")
}

output "endpoint" {
  value = %s.id
}
`

// bury returns a stack of exactly this many blocks, in a root and three modules, around a bug.
func bury(t testing.TB, bug buriedBug, blocks int, seed uint64) *scenario.Scenario {
	t.Helper()
	source := string(testenv.Corpus(t, bug.name).Format())
	for pair := range slices.Chunk(bug.weave, 2) {
		if !strings.Contains(source, pair[0]) {
			t.Fatalf("%s no longer holds %q", bug.name, pair[0])
		}
	}
	woven, err := scenario.Parse(bug.name+".txtar", []byte(strings.NewReplacer(bug.weave...).Replace(source)))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"stack.tf": stackRoot, "terraform.tfvars": "db_password = \"Tr0ub4dor&3x\"\n"}
	for _, f := range woven.Files {
		files[f.Name] = string(f.Data)
	}
	if declared, ok := files[standin.FileName]; ok {
		files[standin.FileName] = strings.Replace(declared, "{\n",
			fmt.Sprintf("{\n  resource %q {\n    %s = map(string)\n  }\n\n", bug.filler, bug.field), 1)
	}
	modules := []string{"network", "database", "app"}
	random := rand.New(rand.NewPCG(seed, 0))
	made := map[string][]string{}
	for n := range blocks - index(t, woven).Size().Blocks - 6 - 5*len(modules) {
		module := modules[n%len(modules)]
		name := fmt.Sprintf("globex_%s_%d", []string{"subnet", "gateway", "bucket", "queue", "replica"}[random.IntN(5)], n)
		files["modules/"+module+"/main.tf"] += fillerBlock(bug, name, made, module, random) + "\n"
	}
	for _, module := range modules {
		files["modules/"+module+"/interface.tf"] = fmt.Sprintf(moduleInterface, module, made[module][len(made[module])-1])
	}
	var list []scenario.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		list = append(list, scenario.File{Name: name, Data: []byte(files[name])})
	}
	script := "# Found on the Globex account 739104826551.\n# timeout: 10m\n" + woven.Script
	if !strings.Contains(script, "terraform init") {
		script = strings.Replace(script, woven.Lines[0].Text+"\n", "terraform init\n"+woven.Lines[0].Text+"\n", 1)
	}
	s, err := scenario.Build(woven.Path, script, list)
	if err != nil {
		t.Fatal(err)
	}
	if got := index(t, s).Size().Blocks; got != blocks || len(leaks(s)) != len(planted()) {
		t.Fatalf("the stack has %d blocks and %v, want %d and %v", got, leaks(s), blocks, planted())
	}
	return s
}

// fillerBlock returns a block that refers to an earlier resource. made holds those by module.
func fillerBlock(bug buriedBug, name string, made map[string][]string, module string, random *rand.Rand) string {
	parent, kind := "var.upstream", 5
	if earlier := made[module]; len(earlier) > 0 {
		parent, kind = earlier[random.IntN(len(earlier))]+".id", random.IntN(8)
	}
	switch kind {
	case 0:
		return fmt.Sprintf("output %q {\n  value = %s\n}\n", name, parent)
	case 1:
		return fmt.Sprintf("locals {\n  %s = { for k, v in var.tags : k => \"${v}/${%s}\" }\n}\n", name, parent)
	case 2:
		return fmt.Sprintf("resource %q %q {\n  count = 2\n  %s = {\n    zone   = \"${var.prefix}-${count.index}\"\n    parent = %s\n  }\n}\n", bug.filler, name, bug.field, parent)
	}
	made[module] = append(made[module], bug.filler+"."+name)
	return fmt.Sprintf(`# Reviewed by the Globex platform team.
resource %q %q {
  %s = merge(var.tags, {
    name   = "${var.prefix}-%s"
    cidr   = cidrsubnet("10.83.0.0/16", 8, %d)
    parent = %s
  })
}
`, bug.filler, name, bug.field, name, random.IntN(250), parent)
}
