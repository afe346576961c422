package render

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

// browser is started by the first test that needs it, and shared by all.
var browser struct {
	start sync.Once
	ctx   context.Context
	err   error
	stop  func()
}

func TestMain(m *testing.M) {
	m.Run()
	if browser.stop != nil {
		browser.stop()
	}
}

func startBrowser(path string) {
	// chromedp adds --no-sandbox for root only. No name resolves, so the browser asks nothing of any host.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	browser.ctx, browser.stop, browser.err = ctx, func() { closeTab(); closeBrowser() }, chromedp.Do(ctx)
}

type action = chromedp.Action[chromedp.Void]

// A tab shows one page. The tests use the browser's one tab in turn, since each new one starts a process.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string
}

var (
	desktop = chromedp.EmulateViewport(1200, 700)
	phone   = chromedp.EmulateViewport(390, 700, chromedp.EmulateMobile, chromedp.EmulateTouch)
	// A script that leaves its page at once may lose its own answer.
	back    = run("setTimeout(() => history.back())")
	forward = run("setTimeout(() => history.forward())")
)

func browse(t *testing.T, screen action, write func(io.Writer) error) tab {
	if testing.Short() {
		t.Skip("needs a browser")
	}
	program := testenv.Program(t, "chromium", "chromium-browser", "google-chrome")
	if browser.start.Do(func() { startBrowser(program) }); browser.err != nil {
		t.Fatal(browser.err)
	}
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "page.html")
	if err := write(&page); err != nil || os.WriteFile(path, page.Bytes(), 0o644) != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(browser.ctx, 3*time.Minute)
	t.Cleanup(cancel)
	p := tab{t, ctx, "file://" + filepath.ToSlash(path)}
	p.do(screen, chromedp.Navigate(p.url))
	return p
}

func (p tab) do(actions ...action) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.t.Fatal(err)
	}
}

// check does some things, and then waits for an expression to have a value.
func (p tab) check(expression, want string, before ...action) {
	p.t.Helper()
	p.do(before...)
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && got == want {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%s is %q, %v; want %q", expression, got, err, want)
		}
	}
}

// visit loads the page anew, as someone does who was sent its address.
func (p tab) visit(fragment string) action {
	return chromedp.Steps(chromedp.Navigate(p.url+"?"+fmt.Sprintf("%x", fragment)+"#"+fragment), chromedp.WaitReady(chromedp.CSS("main")))
}

func run(script string) action {
	return func(ctx context.Context, t *chromedp.Target) (chromedp.Void, error) {
		_, err := chromedp.Evaluate[bool]("{"+script+"}; true")(ctx, t)
		return chromedp.Void{}, err
	}
}

func click(selector string) action { return chromedp.Click(chromedp.CSS(selector)) }

func press(keys string, modifiers ...chromedp.Modifier) action {
	return chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...))
}

// search presses "/" and types some words. KeyEvent would type the slash too, whatever the page does with the key.
func search(words string) action {
	return chromedp.Steps(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
		return err
	}), press(words))
}

// centre returns the middle of an element on the screen.
func (p tab) centre(selector string) (x, y float64) {
	p.t.Helper()
	at, err := chromedp.Run(p.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(`(b => [b.x + b.width/2, b.y + b.height/2])($(%q).getBoundingClientRect())`, selector)))
	if err != nil {
		p.t.Fatal(err)
	}
	return at[0], at[1]
}

// inView is an expression for whether all of an element is on the screen, with nothing over it.
func inView(element string) string {
	return `(e => { const b = e.getBoundingClientRect(); return [[b.left + 4, b.top + 4], [b.right - 4, b.bottom - 4]].every(at => e.contains(document.elementFromPoint(...at))) })(` + element + `)`
}

// Expressions about any page.
const (
	// isInert says that no text of the page's data became an element or ran, and that nothing was fetched.
	isInert = `document.title != "hacked" && document.images.length + performance.getEntriesByType("resource").length == 0`
	// fitsAPhone says that the browser did not have to zoom out.
	fitsAPhone = `innerWidth == 390 && visualViewport.scale == 1 && document.documentElement.scrollWidth == 390`
	shownRows  = `$$("tr[data-name]").filter(r => r.checkVisibility()).map(r => r.dataset.name)`
	focused    = `(document.activeElement.ariaLabel ?? document.activeElement.textContent)`
	opened     = `($("dialog").open ? $("#heading").textContent : "closed")`
)
