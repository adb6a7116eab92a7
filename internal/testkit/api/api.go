// Package api lists what Go packages offer, so that a test can tell when a
// change would break their users. api.txt is the listing of the public ones.
package api

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// List returns a sorted line for each thing that code outside the packages can
// depend on. That includes the types of module that they only lead to.
func List(module string, packages ...*types.Package) []string {
	l := lister{module: module, seen: map[*types.TypeName]bool{}}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				l.object(p.Name()+"."+name, object)
			}
		}
	}
	slices.Sort(l.lines)
	return slices.Compact(l.lines)
}

type lister struct {
	module string
	seen   map[*types.TypeName]bool
	lines  []string
}

func (l *lister) addf(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func (l *lister) object(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		l.addf("%s const %s = %s", name, l.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		l.addf("%s var %s", name, l.spell(object.Type()))
	case *types.Func:
		l.addf("%s %s", name, l.spell(object.Type()))
	case *types.TypeName:
		if spelt := l.spell(object.Type()); object.IsAlias() {
			l.addf("%s = %s", name, spelt)
		}
	}
}

// spell writes a type without the names of parameters, which callers cannot
// depend on, and lists the named types that it meets.
func (l *lister) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		l.named(t.Origin())
		var arguments []string
		for argument := range t.TypeArgs().Types() {
			arguments = append(arguments, l.spell(argument))
		}
		return nameOf(t.Obj()) + bracket(arguments)
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.spell(t.Elem()))
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + l.spell(t.Elem())
	case *types.Signature:
		spelt := "func" + l.parameters(t.TypeParams()) + l.tuple(t.Params(), t.Variadic())
		if t.Results().Len() > 0 {
			spelt += " " + l.tuple(t.Results(), false)
		}
		return spelt
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

func (l *lister) tuple(tuple *types.Tuple, variadic bool) string {
	var parts []string
	for v := range tuple.Variables() {
		parts = append(parts, l.spell(v.Type()))
	}
	if last := len(parts) - 1; variadic {
		parts[last] = "..." + strings.TrimPrefix(parts[last], "[]")
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func (l *lister) parameters(list *types.TypeParamList) string {
	var parts []string
	for p := range list.TypeParams() {
		parts = append(parts, p.Obj().Name()+" "+l.spell(p.Constraint()))
	}
	return bracket(parts)
}

func bracket(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func nameOf(t *types.TypeName) string {
	if t.Pkg() == nil {
		return t.Name()
	}
	return t.Pkg().Name() + "." + t.Name()
}

func (l *lister) named(t *types.Named) {
	if p := t.Obj().Pkg(); p == nil || !strings.HasPrefix(p.Path()+"/", l.module+"/") || l.seen[t.Obj()] {
		return
	}
	l.seen[t.Obj()] = true
	name := nameOf(t.Obj())
	head := name + " type" + l.parameters(t.TypeParams())
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.addf("%s struct", head)
		l.fields(name, under)
	case *types.Interface:
		l.addf("%s interface%s", head, l.demands(under))
	default:
		l.addf("%s %s", head, l.spell(under))
	}
	l.methods(name, t)
	l.methods(name, types.NewPointer(t))
}

func (l *lister) fields(owner string, s *types.Struct) {
	for field := range s.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			l.addf("%s.%s embedded %s", owner, field.Name(), l.spell(field.Type()))
		case field.Exported():
			l.addf("%s.%s field %s", owner, field.Name(), l.spell(field.Type()))
		case field.Embedded():
			l.addf("%s embeds %s", owner, l.spell(field.Type()))
		}
	}
}

// demands names the methods that users must write, so that one more is a change
// and no addition. An interface that they cannot implement is free to grow.
func (l *lister) demands(i *types.Interface) string {
	if !i.IsMethodSet() {
		return " " + l.spell(i)
	}
	var names []string
	for method := range i.Methods() {
		if !method.Exported() {
			return " (sealed)"
		}
		names = append(names, method.Name())
	}
	return " {" + strings.Join(names, ", ") + "}"
}

func (l *lister) methods(owner string, receiver types.Type) {
	kind := "method"
	ofValue := new(types.MethodSet)
	if pointer, ok := receiver.(*types.Pointer); ok {
		kind = "pointer method"
		ofValue = types.NewMethodSet(pointer.Elem())
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if m := method.Obj(); m.Exported() && ofValue.Lookup(m.Pkg(), m.Name()) == nil {
			l.addf("%s.%s %s %s", owner, m.Name(), kind, l.spell(m.Type()))
		}
	}
}
