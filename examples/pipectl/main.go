// Pipectl plans, explains and runs pipeline documents. It uses only pipeplan's public
// API, and is the worked example of embedding it. Run it with no arguments for help.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // Zones must work on machines that have no database of them.

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// command declares its flags, and returns what runs it.
type command struct {
	name, operands, about string
	least, most           int
	declare               func(*call) func(ctx context.Context, operands []string) error
	// readsData means that a signal ends its context, so that it can stop cleanly. Any other command just dies.
	readsData bool
}

func commands() []command {
	return []command{
		{"plan", "FILE", "explain how a pipeline would run", 1, 1, planCommand, false},
		{"check", "FILE", "show each fault under its line, and the schemas that are known", 1, 1, checkCommand, false},
		{"preview", "FILE NODE", "show a node's first rows", 2, 2, previewCommand, true},
		{"lineage", "FILE NODE COLUMN", "say which columns of the inputs a column comes from", 3, 3, lineageCommand, false},
		{"edit", "FILE EDIT...", "say what an edit changes, and save it", 2, 4, editCommand, false},
		{"explain", "FILE", "show each batch job as it will run on the data that is there now", 1, 1, explainCommand, true},
		{"run", "FILE", "build a pipeline's outputs", 1, 1, runCommand, true},
		{"why", "FILE NODE [MARKING]", "say where an output's label came from, or what an input's reaches", 2, 3, whyCommand, false},
		{"advise", "FILE", "propose groups that compute shared logic once", 1, 1, adviseCommand, false},
		{"diff", "OLD NEW", "say what deploying one pipeline over another changes", 2, 2, diffCommand, false},
		{"federate", "FILE", "cut a pipeline into documents for some nodes and their merge", 1, 1, federateCommand, false},
		{"compact", "FOLDER", "merge the small parts of an output", 1, 1, compactCommand, true},
		{"schema", "PATH", "infer a schema from a data file, or a folder or a glob of them", 1, 1, schemaCommand, true},
		{"functions", "", "list the built-in functions", 0, 0, functionsCommand, false},
		{"document-schema", "", "print the JSON Schema of a document, for a text editor", 0, 0, documentSchemaCommand, false},
	}
}

// call is one run of a command.
type call struct {
	*flag.FlagSet
	out, log io.Writer
	asJSON   bool
	params   pairs
	limits   limits
	document document // the one that diagnostics are about
}

// wrongCall is a fault in the command line.
type wrongCall string

func (w wrongCall) Error() string { return string(w) }

// errReported means that the command has failed, and has said why.
var errReported = errors.New("reported")

// run returns the exit status: 0, 1 for a refused pipeline or a failed job, and 2 for a wrong call.
func run(ctx context.Context, args []string, out, log io.Writer) int {
	for _, cmd := range commands() {
		if len(args) > 0 && args[0] == cmd.name {
			return cmd.run(ctx, args[1:], out, log)
		}
	}
	status := 2
	if len(args) == 1 && strings.Contains(" help -h -help --help ", " "+args[0]+" ") {
		log, status = out, 0
	} else if len(args) > 0 {
		fmt.Fprintf(log, "pipectl: unknown command %q\n", args[0])
	}
	fmt.Fprintln(log, "Usage, with flags before or after the operands (see pipectl COMMAND -h):")
	for _, cmd := range commands() {
		fmt.Fprintf(log, "  pipectl %-26s %s\n", cmd.name+" "+cmd.operands, cmd.about)
	}
	return status
}

func (cmd command) run(ctx context.Context, args []string, out, log io.Writer) int {
	c := &call{FlagSet: flag.NewFlagSet(cmd.name, flag.ContinueOnError), out: out, log: log, params: pairs{}}
	c.SetOutput(log)
	c.Usage = func() {
		fmt.Fprintf(log, "Usage: pipectl %s [flags] %s\n", cmd.name, cmd.operands)
		c.PrintDefaults()
	}
	if cmd.readsData {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	}
	do := cmd.declare(c)
	var operands []string
	for ; ; args = c.Args()[1:] {
		if err := c.Parse(args); errors.Is(err, flag.ErrHelp) {
			return 0
		} else if err != nil {
			return 2
		}
		if parsed := len(args) - c.NArg(); c.NArg() == 0 || parsed > 0 && args[parsed-1] == "--" {
			operands = append(operands, c.Args()...)
			break
		}
		operands = append(operands, c.Arg(0))
	}
	err := error(wrongCall("it takes " + cmp.Or(cmd.operands, "no operand")))
	if len(operands) >= cmd.least && len(operands) <= cmd.most {
		err = do(ctx, operands)
	}
	return c.status(err)
}

func (c *call) status(err error) int {
	_, wrong := errors.AsType[wrongCall](err)
	switch diagnostics := plan.Locate(c.document.data, graph.Diagnostics(err)); {
	case err == nil:
		return 0
	case wrong:
		fmt.Fprintf(c.log, "pipectl %s: %v\n", c.Name(), err)
		c.Usage()
		return 2
	case errors.Is(err, errReported):
	case len(diagnostics) > 0 && c.asJSON:
		if err := c.printJSON(map[string][]graph.Diagnostic{"diagnostics": diagnostics}); err != nil {
			fmt.Fprintln(c.log, "pipectl:", err)
		}
	case len(diagnostics) > 0:
		fmt.Fprint(c.log, c.document.describe(diagnostics))
	default:
		fmt.Fprintln(c.log, "pipectl:", printable(err.Error()))
	}
	return 1
}

func (c *call) jsonFlag(what string) { c.BoolVar(&c.asJSON, "json", false, "print "+what+" as JSON") }

func (c *call) documentFlags() {
	c.Var(c.params, "param", "give a parameter its value, as `name=value` (may be repeated)")
	c.Var(&c.limits, "limit", "set a limit on planning, as `name=n`: "+limitNames+" (may be repeated)")
}

func (c *call) printJSON(v any) error {
	encoder := json.NewEncoder(c.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func (c *call) print(text string) error {
	_, err := io.WriteString(c.out, text)
	return err
}

func (c *call) read(path string) error {
	c.document = document{path: path}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	c.document.data, err = io.ReadAll(io.LimitReader(f, plan.MaxDocumentSize+1))
	return err
}

// parse reads a document as it is written, within the limits that -limit gave.
func (c *call) parse(ctx context.Context, path string) (plan.Spec, error) {
	if err := c.read(path); err != nil {
		return plan.Spec{}, err
	}
	return plan.ParseDocumentContext(ctx, c.document.data, graph.Limits(c.limits))
}

// load is parse, with the values that -param gave.
func (c *call) load(ctx context.Context, path string) (plan.Spec, error) {
	spec, err := c.parse(ctx, path)
	if err != nil {
		return plan.Spec{}, err
	}
	maps.Copy(spec.Params, c.params)
	return spec, nil
}

func (c *call) compile(ctx context.Context, path string) (*plan.Plan, error) {
	spec, err := c.load(ctx, path)
	if err != nil {
		return nil, err
	}
	return plan.CompileContext(ctx, spec)
}
