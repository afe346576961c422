//go:build unix

package cli_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

const remotePlan = "\x02" + `Terraform will perform the following actions:

  # null_resource.a will be created
  + resource "null_resource" "a" {
      + id = (known after apply)
    }

Plan: 1 to add, 0 to change, 0 to destroy.
` + "\x03"

// serveRemoteRuns gives a cloud block a server on the loopback, with as much of HCP Terraform's API as one plan needs.
func serveRemoteRuns(ts *testscript.TestScript, _ bool, _ []string) {
	const run = `"runs","id":"run-1","attributes":{"status":"planned_and_finished","has-changes":true,"actions":{},"permissions":{}},` +
		`"relationships":{"plan":{"data":{"type":"plans","id":"plan-1"}},"workspace":{"data":{"type":"workspaces","id":"ws-1"}}}`
	const upload = `"configuration-versions","id":"cv-1","attributes":{"status":"uploaded","upload-url":"HOST/upload"}`
	const workspace = `"workspaces","id":"ws-1","attributes":{"name":"prod","execution-mode":"remote","operations":true,` +
		`"terraform-version":"latest","permissions":{"can-queue-run":true}}`
	objects := map[string]string{
		"organizations/canary/entitlement-set": `"entitlement-sets","id":"e","attributes":{"operations":true}`,
		"organizations/canary/workspaces/prod": workspace, "workspaces/ws-1": workspace,
		"workspaces/ws-1/configuration-versions": upload, "configuration-versions/cv-1": upload,
		"runs": run, "runs/run-1": run,
		"plans/plan-1": `"plans","id":"plan-1","attributes":{"status":"finished","log-read-url":"HOST/log"}`,
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("TFP-API-Version", "2.6")
		switch name := strings.TrimPrefix(r.URL.Path, "/api/v2/"); {
		case objects[name] != "":
			fmt.Fprintf(w, `{"data":{"type":%s}}`, strings.ReplaceAll(objects[name], "HOST", "https://"+r.Host))
		case name == "/.well-known/terraform.json":
			fmt.Fprint(w, `{"tfe.v2":"/api/v2/"}`)
		case name == "/log" && r.FormValue("offset") == "0":
			fmt.Fprint(w, remotePlan)
		case name == "runs/run-1/run-events", name == "workspaces/ws-1/vars", name == "workspaces/ws-1/all-vars":
			fmt.Fprint(w, `{"data":[]}`)
		case name != "ping" && name != "/upload" && name != "/log":
			http.NotFound(w, r)
		}
	}))
	ts.Defer(server.Close)
	ts.Check(os.WriteFile(ts.MkAbs("ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	ts.Setenv("SSL_CERT_FILE", ts.MkAbs("ca.pem"))
	ts.Setenv("TF_CLOUD_HOSTNAME", server.Listener.Addr().String())
}
