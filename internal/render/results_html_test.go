package render

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tfrepro/tfrepro/internal/result"
)

func samplePage(w io.Writer) error {
	return HTML(w, sample(), result.Sources{
		"first":  {Script: "# title: x\n" + hostile + "\n", Files: []result.SourceFile{{Name: hostile, Text: "\n</script>" + hostile}, {Name: "big", Omitted: "it is too long"}}},
		"second": {Private: true},
	})
}

// largePage has 60 scenarios on 22 releases. Scenario i is bug on each release up to 1.i.0.
func largePage(w io.Writer) error {
	var results []result.Result
	for i := range 60 * 22 {
		r := result.Result{Scenario: fmt.Sprintf("s%02d", i/22), Build: build(fmt.Sprintf("1.%d.0", i%22)), Verdict: result.OK, Expected: result.OK}
		if i/22 == 3 {
			r.Scenario += strings.Repeat("-with-a-long-name", 4)
		}
		if i%22 <= i/22 {
			r.Verdict, r.Expected, r.Message = result.Bug, result.Bug, strings.Repeat("unbroken", 50)+strings.Repeat("\nline", 100)
		}
		results = append(results, r)
	}
	return HTML(w, results, nil)
}

func TestACellShowsItsReasonFirstAndThenItsScenario(t *testing.T) {
	p := browse(t, desktop, samplePage)
	p.check(`$$("tbody .cell:not(.absent)").map(b => b.innerText)`, "·,✖,◐,–,?") // no colour is needed
	p.check(opened, "first on 1.10.0: bug, expected ok", click("tbody .bug"))
	p.check(`$("#content").firstChild.textContent`, Brief(sample()[1]))
	p.check(`$("#about").textContent`, hostile)
	p.check(`$(".steps pre").textContent`, stepsWithOutput(sample()[1]))
	p.check(`$(".script mark").textContent`, hostile+"\n")
	p.check(`$$("#content h4, #content h4 + *").map(e => e.textContent).join("|")`,
		"-- "+hostile+" --|\n</script>"+hostile+"|-- big --|Not shown, because it is too long.")
	p.check(`$$("a").map(a => a.getAttribute("href"))`, "https://example.com/a_%28b%29,#")
	p.check(isInert, "true")

	p.check(`[$("#about a").href, $("#content .soft").textContent]`, "https://example.com/a_%28b%29,It is a recording of a real stack, and is not shown.",
		click("#close"), click("[data-name=second] .flaky"))
	p.check(`[$("#heading").textContent, $("#content .soft").textContent]`, "third,These results were stored without their scenario.",
		click("#close"), click("[data-name=third] .name"))
	p.check(opened, "closed", chromedp.MouseClickXY(5, 5))
}

func TestAFilterAndACellHaveAnAddress(t *testing.T) {
	p := browse(t, desktop, samplePage)
	const all = `[location.hash, $("[name=q]").value, $("[name=show]").value, ` + shownRows + `, ` + opened + `].join("|")`
	const surprises, found = "#show=surprise||surprise|first,third|closed", "#show=surprise&q=ONERROR|ONERROR|surprise|first|closed"
	const cell = "#show=surprise&q=ONERROR&open=first&on=1.10.0|ONERROR|surprise|first|first on 1.10.0: bug, expected ok"
	p.check(all, surprises, chromedp.Focus(chromedp.CSS("[name=show]")), press(kb.End))
	p.check(all, found, search("ONERROR"))
	p.check(all, cell, click("tbody .bug"))
	p.check(all, found, back)
	p.check(all, surprises, back)
	p.check(all, "|||first,second,third|closed", back)
	p.check(all, surprises, forward)
	p.check(all, surprises, chromedp.Navigate("about:blank"), back) // as after a visit to an issue
	p.check(all, cell, p.visit("show=surprise&q=ONERROR&open=first&on=1.10.0"))
	p.check(all, found, press(kb.Escape))
	p.check(`$("#strange").innerText`, "The address names 9.9.9 and first on 1.0.0, which this page does not have.", p.visit("release=9.9.9&open=first&on=1.0.0"))
}

func TestWhatIsBrokenInOneRelease(t *testing.T) {
	p := browse(t, desktop, samplePage)
	const counts = `$$(".counts").map(r => [...r.cells].map(c => c.innerText).join(" ").trim())`
	p.check(counts, "Bugs 1 1 0,Errors 0 0 1,Surprises 0 1 1")
	p.check(`[location.hash, `+shownRows+`, $("#shown").innerText]`, "#release=1.9.8&show=broken,second,1 of 3 scenarios", click(".release"))
	p.check(`[location.hash, `+shownRows+`]`, "#release=tofu@1.9.1&show=broken,third", click(".release.tofu"))
	p.check(shownRows, "first,second,third", click(".release.tofu"))
	p.check(shownRows, "first", click(`[aria-label="1 surprise on 1.10.0"]`))
	p.check(counts, "Bugs 1 0 0,Errors 0 0 0,Surprises 0 0 0", search("second"))
	p.check(shownRows, "first,second,third", click("#none a"))
}

func TestTheGridStaysStillUnderThePointer(t *testing.T) {
	p := browse(t, desktop, largePage)
	const cell = `[data-name^=s03] td:nth-of-type(16) button`
	x, y := p.centre(cell)
	p.do(chromedp.MouseEvent("mouseMoved", 50, y), chromedp.MouseEvent("mouseMoved", x, y))
	if x2, y2 := p.centre(cell); x2 != x || y2 != y {
		t.Errorf("the cell moved from %v,%v to %v,%v", x, y, x2, y2)
	}
	p.check(`new URLSearchParams(location.hash).get("on")`, "1.15.0", chromedp.MouseClickXY(x, y))
	p.check(shownRows, "s59", press(kb.Escape), search("s59"))
	if x2, _ := p.centre(`[data-name=s59] td:nth-of-type(16) button`); x2 != x {
		t.Errorf("a filter moved the column from %v to %v", x, x2)
	}
}

func TestKeysReachEveryCellAndKeepItInView(t *testing.T) {
	p := browse(t, phone, largePage)
	at := func(want, keys string, modifiers ...chromedp.Modifier) {
		t.Helper()
		p.check(`[`+focused+`, `+inView("document.activeElement")+`, $$("#grid [tabindex='0']").length]`, want+",true,1", press(keys, modifiers...))
	}
	at("s00", strings.Repeat(kb.Tab, 4))
	at("s01 on 1.1.0: bug", kb.ArrowRight+kb.ArrowRight+kb.ArrowDown)
	at("s01 on 1.21.0: ok", kb.End)
	at("s59 on 1.21.0: bug", kb.End, chromedp.ModifierCtrl)
	at("s59 on 1.12.0: bug", strings.Repeat(kb.ArrowLeft, 9))
	at("s39 on 1.12.0: bug", strings.Repeat(kb.ArrowUp, 20))
	p.check(opened, "s39 on 1.13.0: bug", press(kb.Enter+kb.ArrowRight))
	at("s39 on 1.13.0: bug", kb.Escape)
	p.check(`document.activeElement.name`, "release", press(kb.Tab, chromedp.ModifierShift))
	at("s39 on 1.13.0: bug", kb.Tab)
	at("1.13.0", kb.PageUp+kb.PageUp+kb.PageUp+kb.PageUp)
	p.check(`$("#shown").innerText`, "47 of 60 scenarios", press(kb.Enter))
	at("s13 on 1.13.0: bug", kb.ArrowDown+kb.ArrowDown)
}

func TestTheGridOnAPhone(t *testing.T) {
	p := browse(t, phone, largePage)
	const name, cell, release = `$("[data-name=s50] .name")`, `$("[data-name=s50] td:nth-of-type(14) button")`, `$(".release[data-release='1.13.0']")`
	p.check(fitsAPhone+" && "+inView(`$("[data-name^=s03] .name")`)+" && "+inView(`$("[data-name^=s03] td:nth-of-type(6) button")`), "true")
	p.check(`[`+inView(name)+`, `+inView(cell)+`, `+inView(release)+`]`, "true,true,true", run(`$("main").scrollTo(330, 5000)`))
	p.check(opened, "s50 on 1.13.0: bug", chromedp.TapXY(p.centre("[data-name=s50] td:nth-of-type(14) button")))
	p.check(`[`+fitsAPhone+`, `+inView(`$("dialog")`)+`, `+inView(`$("#close")`)+`, $("#content").scrollWidth <= 390]`, "true,true,true,true", run(`$("#content").scrollTop = 5000`))
	p.check(opened, "s50 on 1.12.0: bug", chromedp.TapXY(p.centre("#previous")))
	p.check(inView(`$(".release[data-release='1.20.0']")`), "true", p.visit("release=1.20.0"))
}

func TestAPageShowsTheRedactedTexts(t *testing.T) {
	r := result.Result{Scenario: "a", Build: build("1.9.8"), Verdict: result.Bug, Title: "hunter2", Line: 1, Text: "! stdout hunter2", Message: "found hunter2",
		Steps: []result.Step{{Command: "terraform plan -var p=hunter2", Stdout: "hunter2", Stderr: "hunter2"}}}
	r.Steps[0].Panic = "no hunter2"
	r.Redact(strings.NewReplacer("hunter2", "gone").Replace)
	var page bytes.Buffer
	if err := HTML(&page, []result.Result{r}, nil); err != nil || strings.Contains(page.String(), "hunter2") || !strings.Contains(page.String(), "! stdout gone\n  found gone\n  panic: no gone") {
		t.Errorf("%v: %s", err, &page)
	}
}
