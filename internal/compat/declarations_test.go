package compat

import (
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// declarations writes what a package exports as Go. Unlike apidiff's own files, that
// can be reviewed, and is read alike by every version of the compiler.
func declarations(p *types.Package) string {
	w := &declarer{of: p, imports: map[string]string{}}
	for _, name := range p.Scope().Names() {
		if object := p.Scope().Lookup(name); object.Exported() {
			w.declare(object)
		}
	}
	for more := true; more; { // The parts of an opaque type are not exported, and yet must stay.
		more = false
		for _, name := range p.Scope().Names() {
			_, isType := p.Scope().Lookup(name).(*types.TypeName)
			used := regexp.MustCompile(`(?m)[] ]` + name + `$`).MatchString(w.String())
			if isType && used && !strings.Contains(w.String(), "\ntype "+name+" ") {
				w.declare(p.Scope().Lookup(name))
				more = true
			}
		}
	}
	head := "package " + p.Name() + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(w.imports)) {
		head += fmt.Sprintf("import %s %q\n", w.imports[path], path)
	}
	return head + w.String()
}

type declarer struct {
	strings.Builder
	of      *types.Package
	imports map[string]string // names, by path
}

func (w *declarer) qualify(p *types.Package) string {
	if p == w.of {
		return ""
	}
	name := p.Name()
	if strings.HasPrefix(p.Path(), "gonum.org/") {
		name = "gonum" + name
	}
	w.imports[p.Path()] = name
	return name
}

func (w *declarer) text(t types.Type) string { return types.TypeString(t, w.qualify) }

func (w *declarer) signature(f *types.Func) string {
	return f.Name() + strings.TrimPrefix(w.text(f.Type()), "func")
}

func (w *declarer) declare(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		typed := " " + w.text(o.Type())
		if strings.HasPrefix(typed, " untyped ") {
			typed = ""
		}
		fmt.Fprintf(w, "\nconst %s%s = %s\n", o.Name(), typed, o.Val().ExactString())
	case *types.Func:
		fmt.Fprintf(w, "\nfunc %s {}\n", w.signature(o))
	case *types.TypeName:
		named := o.Type().(*types.Named)
		fmt.Fprintf(w, "\ntype %s %s\n", w.text(named), w.shape(named))
		methods := slices.SortedFunc(named.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) })
		for _, m := range methods {
			if m.Exported() {
				fmt.Fprintf(w, "func (%s) %s {}\n", w.text(m.Signature().Recv().Type()), w.signature(m))
			}
		}
	default:
		fmt.Fprintf(w, "\nvar %s %s\n", o.Name(), w.text(o.Type()))
	}
}

// shape writes a type's underlying one. Of what is not exported, it keeps just what a program could notice.
func (w *declarer) shape(named *types.Named) string {
	var lines []string
	switch t := named.Underlying().(type) {
	case *types.Struct:
		hidden := ""
		for f := range t.Fields() {
			switch {
			case f.Exported() && f.Embedded():
				lines = append(lines, w.text(f.Type()))
			case f.Exported():
				lines = append(lines, f.Name()+" "+w.text(f.Type()))
			case !types.Comparable(f.Type()):
				hidden = "\t_ func()\n"
			}
		}
		return "struct {\n" + indented(lines) + hidden + "}"
	case *types.Interface:
		for m := range t.Methods() {
			if m.Exported() {
				lines = append(lines, w.signature(m))
			} else if !slices.Contains(lines, "sealed()") {
				lines = append(lines, "sealed()")
			}
		}
		return "interface {\n" + indented(lines) + "}"
	}
	return w.text(named.Underlying())
}

func indented(lines []string) (text string) {
	for _, line := range lines {
		text += "\t" + line + "\n"
	}
	return text
}
