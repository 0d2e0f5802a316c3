// Package profiles chooses the compute that each job runs on.
//
// The built-in profiles are xsmall, small (the default), medium, large and xlarge,
// with a parallelism of 1, 2, 4, 8 and 16, and 2 GiB of memory for each shard.
package profiles

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

const (
	defaultProfile = "small"
	memoryPerShard = 2 * GiB
	maxParallelism = 4096
)

// Profile is the compute for one job.
type Profile struct {
	// Name is set when a profile is assigned. In [Settings.Define], the key is the name.
	Name string `json:"name,omitempty"`
	// Parallelism is the most shards of a stage, and the most that compute at once. Zero means 2.
	Parallelism int `json:"parallelism,omitempty" doc:"positive"`
	// Memory is what the whole job may hold. Zero means 2 GiB for each shard.
	Memory Size `json:"memory,omitempty"`
	// Disk is the most that the job may have spilled at once. Zero means no limit.
	Disk Size `json:"disk,omitempty"`
	// Settings are passed to the engine that runs the job.
	Settings map[string]string `json:"settings,omitempty" doc:"scalars"`
}

// Settings say which profile each job gets. The zero value gives every job "small".
type Settings struct {
	// Default names the profile of the jobs that Groups does not list.
	Default string `json:"default,omitempty"`
	// Groups names a profile for a group, or for any other job by its name.
	Groups map[string]string `json:"groups,omitempty"`
	// Define adds profiles, or replaces built-in ones.
	Define map[string]Profile `json:"define,omitempty"`
}

// Choice is a job's profile, and why it has it.
type Choice struct {
	Profile Profile
	Reason  string
}

// Assign returns a choice for each job. With no jobs it only checks the settings.
// Its error holds a [graph.Diagnostic] for each fault.
func Assign(jobs []grouping.Job, s Settings) ([]Choice, error) {
	var faults diag.List
	catalogue := s.catalogue(&faults)
	find := func(name, user string, setting diag.Field) Profile {
		p, ok := catalogue[name]
		if !ok {
			setting.Errorf("unknown-profile", nil, "define it; "+suggest.Fix(name, "profiles", diag.Keys(catalogue)),
				"%s is the profile %q, which does not exist", user, name)
		}
		return p
	}
	fallback := Choice{find(cmp.Or(s.Default, defaultProfile), "the default", faults.In("profiles", "default")), "the pipeline's default"}
	unused := maps.Clone(s.Groups)
	choices, names := make([]Choice, len(jobs)), make([]string, len(jobs))
	for j, job := range jobs {
		choices[j], names[j] = fallback, job.Name
		if name, chosen := s.Groups[job.Name]; chosen {
			choices[j] = Choice{catalogue[name], "chosen for this job"}
			delete(unused, job.Name)
		}
	}
	for _, job := range diag.Keys(s.Groups) {
		setting := faults.In("profiles", "groups", job)
		find(s.Groups[job], "the choice for "+job, setting)
		if _, ok := unused[job]; ok && len(jobs) > 0 {
			setting.Errorf("unknown-job", nil, suggest.Fix(job, "jobs", slices.Sorted(slices.Values(names))),
				"a profile is chosen for %q, which is neither a group nor a job", job)
		}
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return choices, nil
}

func (s Settings) catalogue(faults *diag.List) map[string]Profile {
	all := map[string]Profile{
		"xsmall": {Parallelism: 1}, "small": {Parallelism: 2}, "medium": {Parallelism: 4},
		"large": {Parallelism: 8}, "xlarge": {Parallelism: 16},
	}
	maps.Copy(all, s.Define)
	for name, p := range all {
		setting := faults.In("profiles", "define", name)
		switch {
		case name == "" || p.Name != "" && p.Name != name:
			setting.Errorf("bad-profile", nil, "name it once, by its key", "the profile defined as %q is named %q", name, p.Name)
		case p.Parallelism < 0 || p.Parallelism > maxParallelism:
			setting.Errorf("bad-profile", nil, "use 1 to 4096", "profile %q cannot have a parallelism of %d", name, p.Parallelism)
		case p.Memory < 0 || p.Disk < 0:
			setting.Errorf("bad-profile", nil, `use a size such as "8GiB"`, "profile %q has negative memory or disk", name)
		}
		p.Name, p.Parallelism, p.Settings = name, cmp.Or(p.Parallelism, 2), maps.Clone(p.Settings)
		p.Memory = cmp.Or(p.Memory, Size(p.Parallelism)*memoryPerShard)
		all[name] = p
	}
	return all
}
