package render

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

// A tabCheck does some things in a browser's tab, and then compares the value of an expression.
type tabCheck func(expression, want string, before ...chromedp.Action[chromedp.Void])

// browse opens a page in a browser.
func browse(t *testing.T, write func(io.Writer) error) tabCheck {
	if testing.Short() {
		t.Skip("needs a browser")
	}
	browser := testenv.Program(t, "chromium", "chromium-browser", "google-chrome")
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "page.html")
	if err := write(&page); err != nil || os.WriteFile(path, page.Bytes(), 0o644) != nil {
		t.Fatal(err)
	}
	// chromedp adds --no-sandbox for root only. No name resolves, so the browser asks nothing of any host.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(path))); err != nil {
		t.Fatal(err)
	}
	return func(expression, want string, before ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, before...); err != nil {
			t.Fatal(err)
		}
		if got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")")); got != want {
			t.Errorf("%s is %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestPageInABrowser(t *testing.T) {
	check := browse(t, func(w io.Writer) error { return HTML(w, sample()) })
	const visible = `rows.filter(r => r.checkVisibility()).map(r => r.cells[0].innerText)`
	check(visible, "first,second,third")
	check(`[...document.querySelectorAll("td button")].map(b => b.innerText)`, "·,✖,◐,–,?") // no colour is needed
	check(`[...document.links].map(a => a.protocol)`, "https:")
	check(visible, "first,third", chromedp.Click(chromedp.CSS("#surprises")))
	check(visible, "first", chromedp.SendKeys(chromedp.CSS("#filter"), "ONERROR"))
	check(`$("dialog").open + " " + $("#heading").innerText`,
		"true first on 1.10.0: bug, expected ok", chromedp.Click(chromedp.CSS("button.bug")))
	check(`$("#about").textContent`, hostile)
	check(`$("#transcript").textContent`, Transcript(sample()[1]))
	check(`[document.title, document.images.length, performance.getEntriesByType("resource").length]`, "tfrepro results,0,0")
	check(`$("dialog").open`, "false", chromedp.Click(chromedp.CSS("dialog button")))
}
