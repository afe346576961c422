package render

import (
	"io"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
)

// crashPage has a release that crashes between two that print different values, and one more that is like the last.
func crashPage(w io.Writer) error {
	a, b, c, d := build("1.9.8"), build("1.10.0"), build("1.10.2"), build("tofu@1.11.5")
	printing := func(value string) []result.Step {
		return []result.Step{{Line: 1, Command: "terraform init"}, {Line: 2, Command: "terraform console", Stdout: "same\nmask = " + value + "\n</script>" + hostile + "\n"}}
	}
	crashing := printing("")
	crashing[1].Stdout, crashing[1].Stderr, crashing[1].Crashed = "same\n", "panic: "+strings.Repeat("unbroken", 50)+"\n", true
	change := func(before, after release.Build, aspect observe.Aspect, was, is observe.Value) result.Change {
		return result.Change{Before: before, After: after, Differences: []observe.Difference{
			{Line: 2, Command: "terraform console", Aspect: aspect, Subject: "console", Before: was, After: is},
		}}
	}
	return ComparisonHTML(w, &result.Comparison{
		Groups:  []result.Group{{Releases: []release.Build{a}}, {Releases: []release.Build{b}}, {Releases: []release.Build{c, d}}},
		Changes: []result.Change{change(a, b, observe.Crashes, nil, "boom"), change(b, c, observe.Crashes, "boom", nil)},
		Pairs:   []result.Change{change(a, c, observe.Prints, "0xff00\n", "0xff02\n")},
		Outputs: map[release.Build][]result.Step{a: printing("0xff00"), b: crashing, c: printing("0xff02"), d: printing("0xff02")},
	})
}

// shown is an expression for the texts of the visible elements that a selector finds.
func shown(selector string) string {
	return `$$("` + selector + `").filter(e => e.checkVisibility()).map(e => e.textContent.slice(0, 100))`
}

func TestALoneChangeIsOpenSideBySide(t *testing.T) {
	p := browse(t, desktop, func(w io.Writer) error { return ComparisonHTML(w, sampleComparison()) })
	p.check(shown("td.differs"), "old,"+hostile+",(sensitive value),(sensitive value)")
	p.check(`(([a, b]) => [a.offsetTop == b.offsetTop, a.offsetLeft < b.offsetLeft])($$("td.differs"))`, "true,true")
	p.check(isInert, "true")
	p.check(shown("td.differs"), "", click(".change > summary"))
	p.check(`$(".change").open`, "true", back)
}

func TestACrashIsRedOnWhicheverSideItIs(t *testing.T) {
	p := browse(t, desktop, crashPage)
	const sides = `$$(".change[open] > table td").map(c => c.className + " " + c.textContent)`
	p.check(sides, "")
	p.check(sides, "absent no crash,fault boom", press(kb.Tab+kb.Tab+kb.Tab+kb.Enter))
	p.check(`[location.hash, `+sides+`]`, "#open=1.10.0..1.10.2,fault boom,absent no crash", press(kb.Enter+kb.ArrowDown+kb.Enter))
	p.check(sides, "", back)
	p.check(sides, "fault boom,absent no crash", p.visit("open=1.10.0..1.10.2"))
	p.check(shown(".output th"), "1.10.0: crashed,1.10.2: exit 0", click(".change[open] .output summary"))
	p.check(`$$(".output td.fault").map(c => [c.cellIndex, c.textContent.slice(0, 6), getComputedStyle(c).backgroundColor])`, "0,panic:,rgb(255, 227, 224)")
	p.check(isInert, "true")
}

func TestAnyTwoReleasesCanBeCompared(t *testing.T) {
	p := browse(t, desktop, crashPage)
	p.check(`[location.hash, `+shown(".change, .pair td")+`]`, "#before=1.9.8&after=tofu@1.11.5,0xff00,0xff02", press(kb.Tab+kb.ArrowDown+kb.Tab+kb.End))
	p.check(shown(".pair .note"), "These were found with 1.10.2, which behaves like tofu@1.11.5.")
	p.check(shown(".output summary"), "line 1: terraform init (the same text),line 2: terraform console (the text differs)")
	p.check(shown(".output td.differs, .output mark"), "mask = 0xff00,0xff00,mask = 0xff02,0xff02", click(".pair .output:last-child summary"))
	p.check(shown(".pair p"), "They behave alike.", p.visit("before=tofu@1.11.5&after=1.10.2"))
	p.check(shown(".change strong"), "1.9.8 → 1.10.0 (A to B),1.10.0 → 1.10.2 (B to C)", click("#all"))
	p.check(`[$("[name=before]").value, `+shown(".pair p")+`]`, "tofu@1.11.5,They behave alike.", back)
}

func TestAComparisonOnAPhone(t *testing.T) {
	p := browse(t, phone, crashPage)
	p.do(p.visit("open=1.9.8..1.10.0"))
	p.check(inView(`$(".output td.fault")`), "true", chromedp.TapXY(p.centre(".output summary")), chromedp.ScrollIntoView(chromedp.CSS(".output td.fault")))
	p.check(`[`+fitsAPhone+`, $("main").scrollWidth, $(".output td.fault").offsetWidth > 330]`, "true,390,true")
}
