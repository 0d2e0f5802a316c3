package local_test

import (
	"testing"

	"github.com/pipeplan/pipeplan/execute"
)

func TestMovedOutputGoesOnFromWhereItWasLastWritten(t *testing.T) {
	for _, oldJobRunsOn := range []bool{false, true} {
		live(t, func(t *testing.T, r *rig) {
			raw := output("raw", "memory://raw", "in")
			midway(r, summing(t, streaming(2), "v", raw))
			spec := streaming(2)
			spec.Groups = map[string][]string{"own": {"out"}}
			if oldJobRunsOn {
				r.run(compile(t, streaming(2), events("in"), raw))
			}
			r.Resume = map[string]execute.Resume{"own": execute.Reset}
			r.run(summing(t, spec, "v", raw))
			r.holds("memory://out", "00:00,00:10,a,1", "00:20,00:30,a,8")
			r.holds("memory://raw", "00:01,a,1", "00:12,a,2", "00:13,a,4", "00:25,a,8")
		})
	}
}
