package plan

import (
	"encoding"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/profiles"
)

// This file derives the JSON Schema of documents: fields from their types, and choices and help from their source.

type object = map[string]any

type schemaWriter struct {
	t           *testing.T
	comments    map[string]string // by "package.Type" and "package.Type.Field"
	constants   map[string][]any  // by "package.Type"
	definitions object
}

// DeriveSchema is for the tests of package plan_test.
func DeriveSchema(t *testing.T) string {
	w := &schemaWriter{t: t, comments: map[string]string{}, constants: map[string][]any{}, definitions: object{}}
	for _, dir := range []string{"graph", "profiles", "markings", "checkpoint", "partition", "plan"} {
		w.readSource(dir)
	}
	root := w.object(reflect.TypeFor[document]())
	root["properties"].(object)["version"] = object{"const": formatVersion}
	maps.Copy(root,
		object{"$schema": "http://json-schema.org/draft-07/schema#", "title": "pipeplan document", "definitions": w.definitions})
	delete(root, "description")
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(root); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func (w *schemaWriter) readSource(dir string) {
	names, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			w.t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok {
				w.readDeclarations(dir, group)
			}
		}
	}
}

func (w *schemaWriter) readDeclarations(dir string, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			named, typed := spec.Type.(*ast.Ident)
			if !typed || len(spec.Values) != 1 {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				w.constants[dir+"."+named.Name] = append(w.constants[dir+"."+named.Name], text)
			}
		case *ast.TypeSpec:
			name := dir + "." + spec.Name.Name
			w.comments[name] = group.Doc.Text()
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, f := range fields.Fields.List {
					for _, id := range f.Names {
						w.comments[name+"."+id.Name] = f.Doc.Text() + f.Comment.Text()
					}
				}
			}
		}
	}
}

func typeName(t reflect.Type) string { return path.Base(t.PkgPath()) + "." + t.Name() }

// described adds a comment to a schema, on one line and without the brackets of its links.
func described(schema object, comment string) object {
	if comment != "" {
		schema["description"] = regexp.MustCompile(`\[(?:\w+\.)*([A-Z]\w*)\]`).ReplaceAllString(strings.Join(strings.Fields(comment), " "),
			"$1")
	}
	return schema
}

// object returns the schema of a struct, which has the fields of a variant too if it is given that.
func (w *schemaWriter) object(types ...reflect.Type) object {
	properties, required := object{}, []string{}
	for _, t := range types {
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			rule := f.Tag.Get("doc")
			if name == "" || name == "-" {
				continue
			}
			if rule == "required" || rule == "variant" {
				required = append(required, name)
			}
			properties[name] = described(w.value(f.Type, rule, rule != "required"), w.comments[typeName(t)+"."+f.Name])
		}
	}
	schema := object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
	return described(schema, w.comments[typeName(types[len(types)-1])])
}

// node returns a schema that picks a node's fields by its op.
func (w *schemaWriter) node() object {
	ops := logic.Ops()
	names := slices.Sorted(maps.Keys(ops))
	var cases []object
	for _, name := range names {
		cases = append(cases, object{
			"if":   object{"properties": object{"op": object{"const": name}}, "required": []string{"op"}},
			"then": w.object(reflect.TypeFor[graph.Node](), reflect.TypeOf(ops[name])),
		})
	}
	properties := object{"id": object{"type": "string"}, "op": object{"enum": names}}
	return object{"type": "object", "properties": properties, "required": []string{"id", "op"}, "allOf": cases}
}

func (w *schemaWriter) value(t reflect.Type, rule string, nullable bool) object {
	schema := w.present(t, rule)
	if !nullable {
		return schema
	}
	switch kind := schema["type"].(type) {
	case string:
		schema["type"] = []string{kind, "null"}
	case []string:
		schema["type"] = append(kind, "null")
	}
	if choices, ok := schema["enum"].([]any); ok {
		schema["enum"] = slices.Concat(choices, []any{nil})
	}
	if schema["$ref"] != nil {
		return object{"anyOf": []object{schema, {"type": "null"}}}
	}
	return schema
}

// present returns the schema of a value that is not null.
func (w *schemaWriter) present(t reflect.Type, rule string) object {
	switch t {
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[graph.Op]():
		return object{}
	case reflect.TypeFor[time.Duration]():
		return object{"type": "string", "examples": []string{"90s", "1h30m", "7d"}}
	case reflect.TypeFor[profiles.Size]():
		return object{"type": "string", "pattern": `^[0-9.]+\s*([KkMmGgTt][Ii]?)?[Bb]\s*$`, "examples": []string{"512MiB", "8GiB"}}
	case reflect.TypeFor[graph.Type]():
		return w.define(t, columnType)
	case reflect.TypeFor[graph.Node]():
		return w.define(t, w.node)
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		w.t.Fatalf("the schema does not know how %s is written", t)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return w.present(t.Elem(), rule)
	case reflect.Struct:
		return w.define(t, func() object { return w.object(t) })
	case reflect.Map:
		return object{"type": "object", "additionalProperties": w.present(t.Elem(), rule)}
	case reflect.Slice:
		return object{"type": "array", "items": w.present(t.Elem(), "")}
	case reflect.Array:
		return object{"type": "array", "items": w.present(t.Elem(), ""), "minItems": t.Len(), "maxItems": t.Len()}
	}
	return w.scalar(t, rule)
}

func (w *schemaWriter) scalar(t reflect.Type, rule string) object {
	switch choices := w.constants[typeName(t)]; {
	case choices != nil:
		return object{"enum": slices.Concat(choices, []any{""})}
	case t.Kind() == reflect.String && rule == "scalars":
		return object{"type": []string{"string", "number", "boolean"}}
	case t.Kind() == reflect.String:
		return object{"type": "string"}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case t.Kind() == reflect.Float64:
		return object{"type": "number"}
	case rule == "positive":
		return object{"type": "integer", "minimum": 1}
	}
	return object{"type": "integer"}
}

func (w *schemaWriter) define(t reflect.Type, schema func() object) object {
	if w.definitions[t.Name()] == nil {
		w.definitions[t.Name()] = schema()
	}
	return object{"$ref": "#/definitions/" + t.Name()}
}

func columnType() object {
	var names []string
	for _, t := range []graph.Type{graph.Bool(), graph.Int64(), graph.Float64(), graph.String(), graph.Date(), graph.Timestamp()} {
		names = append(names, t.String())
	}
	pattern := strings.Join(names, "|") + `|decimal *\([0-9 ]+,[0-9 ]+\)`
	inAnyCase := regexp.MustCompile("[a-z]").ReplaceAllStringFunc(pattern, func(letter string) string {
		return "[" + letter + strings.ToUpper(letter) + "]"
	})
	spelt := object{"type": "string", "pattern": "^ *(" + inAnyCase + ") *$", "examples": []string{graph.Decimal(18, 2).String()}}
	return object{"anyOf": []object{{"enum": names}, spelt}}
}
