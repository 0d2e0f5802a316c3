package connections

import "github.com/pipeplan/pipeplan/execute"

// Replay is the last replay of a stream job, which is kept with its state.
type Replay struct {
	Build string `json:"replayed,omitempty"`
	// Logic is the job's at the time. The first release recorded none.
	Logic string `json:"replayed_logic,omitempty"`
}

// Next says whether a request starts the job over, which a build does only once, and returns the record to keep.
func (last Replay) Next(req execute.Request) (next Replay, startsOver bool, err error) {
	now := Replay{Build: req.Build, Logic: Logic(req.Job)}
	switch {
	case req.Resume != execute.Replay:
		return last, false, nil
	case req.Build == "" || req.Build != last.Build:
		return now, true, nil
	case last.Logic != "" && last.Logic != now.Logic:
		return last, false, reused(req.Build, "been replayed")
	}
	return last, false, nil
}
