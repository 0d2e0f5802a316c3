package sqlgen

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// SparkInput is the files of a source, for Spark to read itself.
type SparkInput struct {
	Files []direct.File
	// Columns are those that they describe: the step's, and the key's.
	Columns graph.Schema
	// Keyed has the key that the rows are to be held to, if there is one.
	Keyed partition.Source
}

// Check returns a [direct.Refusal] if Spark could not read the files, or not as we do.
func (in SparkInput) Check() error {
	seen := map[string]bool{}
	for _, f := range in.Files {
		name := path.Base(f.Path)
		switch {
		case seen[f.Path]:
			return direct.Refusal(fmt.Sprintf("it has %q under two names, which Spark would read once", f.Path))
		case !portable(f.Path):
			return unportable(f.Path)
		case strings.HasPrefix(name, "_"), strings.HasPrefix(name, "."), strings.HasSuffix(name, "._COPYING_"):
			return direct.Refusal(fmt.Sprintf("Spark would pass over %q, because of its name", f.Path))
		}
		if err := checkEncoding(f.Encoding, len(f.Fields)); err != nil {
			return err
		}
		if slices.ContainsFunc(f.Constants, func(c direct.Constant) bool { return !in.keeps(c) }) {
			return direct.Refusal("a folder's name is not UTF-8")
		}
		seen[f.Path] = true
	}
	if len(byLayout(in.Files)) > mostLayouts {
		return direct.Refusal(fmt.Sprintf("its files differ in over %d ways, by their columns or the values in their paths", mostLayouts))
	}
	return checkKey(in.Keyed, in.Columns)
}

// mostLayouts bounds the views of one source, which Spark plans one by one.
const mostLayouts = 500

func (in SparkInput) keeps(c direct.Constant) bool {
	return in.Columns[in.Columns.Index(c.Column)].Type != graph.String() || utf8.ValidString(c.Value.Text)
}

// NeedsCensus reports whether Spark must go through the rows, to count them or to check their key.
func (in SparkInput) NeedsCensus() bool {
	uncounted := func(f direct.File) bool { return f.Rows == direct.UnknownRows }
	return slices.ContainsFunc(in.Files, uncounted) || len(in.Files) > 0 && len(in.Keyed.Key) > 0
}

// portable reports whether a path is no pattern to Hadoop, and means the same to Java in every locale.
func portable(name string) bool {
	beyondASCII := func(r rune) bool { return r < ' ' || r > '~' }
	return !strings.ContainsAny(name, ":"+patternCharacters) && !strings.ContainsFunc(name, beyondASCII)
}

const patternCharacters = `*?[]{}\`

func unportable(name string) error {
	return direct.Refusal(fmt.Sprintf("the path %q has more than ASCII, or one of :%s, which Spark may misread", name, patternCharacters))
}

func checkEncoding(e direct.Encoding, columns int) error {
	switch {
	case e.Compression == "brotli", e.Compression == "zstd" && e.Format != direct.Parquet:
		return direct.Refusal("not every Spark has the codec for its compression, " + e.Compression)
	case e.Format == direct.CSV && columns < 2:
		return direct.Refusal("it is CSV with one column, where Spark would drop the NULLs as blank lines")
	case e.Separator == `\`:
		return direct.Refusal("its separator is a backslash, which Spark takes for an escape")
	}
	return nil
}

// read makes the view of a source from its own files. Each run of files that hold their columns alike has a view too.
func (g *spark) read(step plan.Step, in SparkInput) {
	var queries, keyed []string
	for i, files := range byLayout(in.Files) {
		stored := fmt.Sprintf("%s_%d", view(g.s), i)
		paths := each(files, func(f direct.File) string { return g.uri(f.Path) })
		g.readFiles(stored, files[0], paths)
		declared := func(name string) string { return g.declared(files[0], name, in.Columns) }
		queries = append(queries, selectList(each(step.Schema.Names(), declared))+" FROM "+stored)
		keyed = append(keyed, censusRows(stored, g.keyText(each(in.Keyed.Key, declared), in.Keyed.Key, in.Columns)))
	}
	if len(queries) == 0 {
		null := func(name string) string { return g.declared(direct.File{}, name, in.Columns) }
		queries = []string{selectList(each(step.Schema.Names(), null)) + " WHERE FALSE"}
	}
	g.define(strings.Join(queries, " UNION ALL "))
	g.inlined[g.s] = 1
	if in.NeedsCensus() {
		g.census(keyed, in.Keyed)
	}
}

// byLayout groups the files that one view can read. It stops once there are too many groups.
func byLayout(files []direct.File) (layouts [][]direct.File) {
	for _, f := range files {
		i := slices.IndexFunc(layouts, func(alike []direct.File) bool {
			return slices.Equal(alike[0].Constants, f.Constants) && alike[0].Encoding == f.Encoding &&
				slices.Equal(alike[0].Fields, f.Fields)
		})
		if i < 0 && len(layouts) > mostLayouts {
			break
		}
		if i < 0 {
			i, layouts = len(layouts), append(layouts, nil)
		}
		layouts[i] = append(layouts[i], f)
	}
	return layouts
}

// readFiles makes a view of files that are like one, with a column for each of its fields.
func (g *spark) readFiles(name string, like direct.File, paths []string) {
	unused := g.folder // Its name is drawn for this attempt, so it is no value and no column's name.
	read := sparkconnect.Read{View: name, Format: string(like.Encoding.Format), Paths: paths, Options: map[string]string{
		// Sessions share Spark's cache, which knows files by their paths and options, and not by what they hold.
		"pipeplan.attempt":                     g.folder,
		"recursiveFileLookup":                  "true", // so that no folder's name becomes a column
		"parquet.page.verify-checksum.enabled": "true",
	}}
	if like.Encoding.Format != direct.Parquet {
		maps.Copy(read.Options, map[string]string{"mode": "FAILFAST", "lineSep": "\n", "encoding": "UTF-8", "columnNameOfCorruptRecord": unused})
	}
	if like.Encoding.Format == direct.CSV {
		maps.Copy(read.Options, map[string]string{
			"sep": like.Encoding.Separator, "escape": `"`, "multiLine": "true", "header": "true", "enforceSchema": "false",
			"maxColumns": strconv.Itoa(len(like.Fields) + 1), "positiveInf": "Infinity", "negativeInf": "-Infinity",
			"nullValue": unused, // An empty cell is NULL anyway, and by default "" would be too.
		})
	}
	for i, f := range like.Fields {
		read.Fields = append(read.Fields, sparkconnect.Field{Name: f.Name, Type: storedType(f), As: column(i)})
	}
	if len(read.Fields) == 0 {
		read.Fields = []sparkconnect.Field{{Name: unused, Type: "boolean", As: column(0)}}
	}
	g.script.Commands = append(g.script.Commands, read)
}

// storedType returns the type as which Spark is to read a field. Its JSON and its SQL both have these names.
func storedType(f direct.Field) string {
	if f.Kind == direct.Decimal && f.Unproved { // A value may even be past the file's own precision.
		f.Precision = widestDecimal
	}
	return map[direct.Kind]string{
		direct.Bool: "boolean", direct.Int32: "integer", direct.Int64: "long", direct.Float32: "float", direct.Float64: "double",
		direct.Decimal: fmt.Sprintf("decimal(%d,%d)", f.Precision, f.Scale), direct.Text: "string", direct.Date: "date",
		direct.Timestamp: "timestamp", direct.Milliseconds: "long", direct.Nanoseconds: "long",
	}[f.Kind]
}

// declared returns a column's value, from a view of files that are like one.
func (g *spark) declared(like direct.File, name string, columns graph.Schema) string {
	t := relation{schema: columns}.typeOf(name)
	if i := slices.IndexFunc(like.Constants, func(c direct.Constant) bool { return c.Column == name }); i >= 0 {
		return g.literal(like.Constants[i].Value, t)
	}
	i := slices.IndexFunc(like.Fields, func(f direct.Field) bool { return f.Column == name })
	if i < 0 {
		return g.literal(value.Scalar{Null: true}, t)
	}
	f, x := like.Fields[i], column(i)
	converted := "CAST(" + x + " AS " + sparkType(t) + ")"
	var fits string
	switch f.Kind {
	case direct.Text:
		fits = "is_valid_utf8(" + x + ")"
	case direct.Date:
		fits = fmt.Sprintf("unix_date(%s) BETWEEN %d AND %d", x, value.MinDate, value.MaxDate)
	case direct.Timestamp:
		fits = fmt.Sprintf("unix_micros(%s) BETWEEN %dL AND %dL", x, int64(value.MinTimestamp), int64(value.MaxTimestamp))
	case direct.Milliseconds:
		converted = "timestamp_millis(" + x + ")"
		fits = fmt.Sprintf("%s BETWEEN %dL AND %dL", x, int64(value.MinTimestamp/1000), int64(value.MaxTimestamp/1000))
	case direct.Nanoseconds:
		converted = "timestamp_micros(" + floorDiv(x, 1000) + ")"
	default:
		fits = fmt.Sprintf("TRY_CAST(TRY_CAST(%[1]s AS %[2]s) AS %[3]s) = %[1]s", x, sparkType(t), storedType(f))
	}
	if !f.Unproved {
		return converted
	}
	misfit := fmt.Sprintf("column %q holds a value that does not fit %s: the local runner says which", name, t)
	if f.Kind == direct.Text {
		misfit = fmt.Sprintf(NotUTF8, name)
	}
	return fmt.Sprintf("IF(%[1]s IS NULL OR %[2]s, %[3]s, %[4]s)", x, fits, converted, g.raiseMessage(misfit))
}

// NotUTF8 is the format of the error for a column whose bytes Java would silently replace.
const NotUTF8 = "column %q holds bytes that are not UTF-8, which an engine cannot keep: use the local runner"

// Census returns the folder, under a job's, in which Spark says what the files of step s hold, as [CensusColumns].
func Census(s int) string { return "census-" + strconv.Itoa(s) }

// CensusColumns are a file's URI, a partition, the count of the file's rows whose keys belong there, and one such key.
// Where there is no key, all rows belong in partition 0.
func CensusColumns() graph.Schema {
	return Columns(graph.Schema{{Type: graph.String()}, {Type: graph.Int64()}, {Type: graph.Int64()}, {Type: graph.String()}})
}

func censusRows(view, key string) string {
	return "SELECT input_file_name() AS file, " + key + " AS key FROM " + view
}

// census counts the rows of some [censusRows]. It places each of a file's keys once.
func (g *spark) census(queries []string, keyed partition.Source) {
	keys := "SELECT file, key, count(*) AS n FROM (" + strings.Join(queries, " UNION ALL ") + ") GROUP BY file, key"
	place := "0L"
	if len(keyed.Key) > 0 {
		place = g.place("key", keyed)
	}
	placed := "SELECT *, " + place + " AS place FROM (" + keys + ")"
	g.store(Census(g.s), selectList([]string{"file", "place", "sum(n)", "min(key)"})+" FROM ("+placed+") GROUP BY file, place")
}
