// Package plantest generates pipelines for property tests with [rapid], and checks plans.
//
// [Pipelines] gives pipelines with schemas, which an executor can run. [Outlines]
// gives graphs of custom nodes with no schemas, as a platform with its own
// transforms has. [Variants] gives one pipeline other settings, none of which may
// change its rows. Everything that they give compiles. [Check] holds a plan to the
// planner's rules, with none of the planner's code.
//
// What a generator gives for a seed may change between releases.
package plantest
