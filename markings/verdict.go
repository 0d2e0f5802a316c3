package markings

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict says whether a removal holds, and why.
type Verdict struct {
	Removal Removal `json:"removal"`
	Holds   bool    `json:"holds"`
	// Earlier means that it is approved for another seal, beside a removal that holds. It takes
	// nothing off by itself, and lets the output be computed from rows that were stored under that seal.
	Earlier bool   `json:"earlier,omitempty"`
	Reason  string `json:"reason"`
}

func compareRemovals(a, b Removal) int {
	fields := func(r Removal) []string {
		return []string{r.Marking, r.Organization, string(r.Scope), r.Reason, r.Approval.By, r.Approval.Seal}
	}
	return slices.Compare(fields(a), fields(b))
}

func (w *walk) judge(removal Removal, o *output) Verdict {
	v := Verdict{Removal: removal}
	switch {
	case removal.Scope == Group && removal.touches(o.flow):
		v.Reason = "data that carries it now flows into the output"
	case removal.Scope == Group:
		v.Holds, v.Reason = true, "no data that carries it flows into the output"
	case !removal.Approval.given():
		v.Reason = "it has no approval"
	case !strings.EqualFold(removal.Approval.Seal, o.Seal):
		v.Reason = "the logic or the markings upstream are not those that were approved"
	default:
		v.Holds, v.Reason = w.authorize(removal)
	}
	return v
}

// judgeLevels lets no removal hold while a higher level stays on the output.
func (w *walk) judgeLevels(node int, o *output) {
	if len(w.ladder.next) == 0 || len(o.Removals) == 0 {
		return
	}
	stays := slices.Concat(w.declared[node].Markings, o.less(w.hasher.labels.join(o.flow, w.jobLabel[o.job])).Markings)
	under := w.ladder.below(stays)
	for i, v := range o.Removals {
		if higher := under[v.Removal.Marking]; v.Holds && higher != "" {
			o.Removals[i] = Verdict{Removal: v.Removal, Reason: "the higher level " + higher + " stays"}
		}
	}
}

// judgeEarlier considers the approvals of other seals, for each marking that a data removal takes off.
func (w *walk) judgeEarlier(o *output) {
	for i := range o.Removals {
		v := &o.Removals[i]
		other := v.Removal.Scope == Data && v.Removal.Approval.given() && !strings.EqualFold(v.Removal.Approval.Seal, o.Seal)
		beside := func(held Verdict) bool {
			return held.Holds && held.Removal.Scope == Data && held.Removal.sameSubject(v.Removal)
		}
		if other && slices.ContainsFunc(o.Removals, beside) {
			v.Earlier, v.Reason = w.authorize(v.Removal)
			v.Reason = "it is for rows that were stored under another seal: " + v.Reason
		}
	}
}

func (w *walk) authorize(removal Removal) (accepted bool, reason string) {
	if w.policy.Authorizer == nil {
		return true, fmt.Sprintf("%q is said to have approved it; no authorizer checked that", removal.Approval.By)
	}
	removal.Approval.Seal = strings.ToLower(removal.Approval.Seal)
	if err := w.policy.Authorizer(removal); err != nil {
		return false, "the authorizer refused it: " + strings.ToValidUTF8(err.Error(), "?")
	}
	return true, fmt.Sprintf("%q approved it, and the authorizer agrees", removal.Approval.By)
}
