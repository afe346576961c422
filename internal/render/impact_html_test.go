package render

import (
	"io"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
)

// impactPage has a release that breaks two scenarios in one way and changes two others, and a next one that fixes the first.
func impactPage(w io.Writer) error {
	a, b, c := build("1.9.8"), build("1.10.0"), build("1.10.2")
	ok, bug := result.Result{Verdict: result.OK}, result.Result{Verdict: result.Bug, Line: 1, Text: "terraform plan", Message: hostile, Title: hostile, Issue: "https://example.com/issues/7"}
	value := observe.Difference{Line: 1, Command: "terraform plan", Aspect: observe.Values, In: observe.InPlan, Subject: "output.mask", Before: "0xff00", After: "0xff02"}
	change := result.Change{Before: a, After: b, Differences: []observe.Difference{value},
		Steps: [2][]result.Step{{{Line: 1, Stdout: "mask = 0xff00\n"}}, {{Line: 1, Stdout: "mask = 0xff02\n" + strings.Repeat("unbroken", 50)}}}}
	return ImpactHTML(w, &result.Impact{Name: hostile, Total: 6, Sources: result.Sources{"one": {Script: "terraform plan\n"}}, Effects: []result.Effect{{
		Before: a, After: b, Alike: []string{"five"},
		Broke:       []result.Turn{{Says: "a crash", Scenarios: []result.Turned{{Scenario: "one", Before: ok, After: bug}, {Scenario: "two", Before: ok, After: bug}}}},
		Differs:     []result.Shared{{Difference: value, Pattern: value.Pattern(nil), Change: change, Scenarios: []string{"three", "four"}}},
		NotCompared: []result.Result{{Scenario: "six", Build: a, Verdict: result.Skip, Message: "requires 1.10"}},
	}, {
		Before: b, After: c, Alike: []string{"two", "three", "four", "five", "six"}, Reworded: []string{"six"},
		Fixed: []result.Turn{{Says: "a crash", Scenarios: []result.Turned{{Scenario: "one", Before: bug, After: ok}}}},
	}}})
}

func TestAnImpactListsEachChangeOnce(t *testing.T) {
	p := browse(t, desktop, impactPage)
	changes := shown(".change > summary")
	p.check(chips, "All 6|Broke 2|Fixed 1|Merely differs 2|Not compared 1|Alike 5")
	p.check(`[location.hash, `+changes+`]`, "#group=broke,now: a crash in one and two", click("[value=broke] + span"))
	p.check(shown(".case > summary"), "one: ok → bug,two: ok → bug", click(".change > summary"))
	p.check(`[`+shown(".case .reason")+`[0].slice(0, 22), `+shown(".case a")+`]`, "line 1: terraform plan,#7", click(".case > summary"))
	p.check(shown(".script mark"), "terraform plan\n", click(".source > summary"))
	p.check(`[`+shown(".case > summary")+`, $("#shown").innerText]`, "two: ok → bug,1 of 6 scenarios", search("two"))
	p.check(`[location.hash, `+shown(".case > summary")+`.length]`, "#group=broke,0", back, chromedp.WaitVisible(chromedp.CSS(".source")), back)
	p.check(isInert, "true")

	p.check(changes, "was: a crash in one,only the wording differs in six,nothing differs in two, three, four and five", p.visit("release=1.10.0..1.10.2"))
	p.check(chips, "All 6|Broke 0|Fixed 1|Merely differs 0|Not compared 0|Alike 5")
}

func TestAnImpactWithKeysOnAPhone(t *testing.T) {
	p := browse(t, phone, impactPage)
	p.check(shown(".change td"), `"0xff00","0xff02"`, press(strings.Repeat(kb.Tab, 4)+kb.ArrowDown+kb.Enter))
	p.check(shown(".output mark"), "0xff00,0xff02", press(kb.Tab+kb.Tab+kb.Enter))
	p.check(`[`+fitsAPhone+`, $("main").scrollWidth, $$(".change > [tabindex='0']").length]`, "true,390,1")
	p.check(shown(".change td"), `"0xff00","0xff02"`, chromedp.Reload())
	p.check(`[`+focused+`.slice(0, 15), `+inView("document.activeElement")+`]`, "nothing differs,true", press(strings.Repeat(kb.Tab, 4)+kb.End))
}
