package graph

import "reflect"

// clone returns a deep copy of a declaration, so that a graph shares no memory
// with its caller. A pointer to an operator becomes the operator, and an empty
// slice or map becomes nil.
func clone[T any](declared T) T {
	unshare(reflect.ValueOf(&declared).Elem())
	return declared
}

func unshare(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				unshare(field)
			}
		}
	case reflect.Pointer, reflect.Interface:
		target := reflect.Indirect(v.Elem())
		if !target.IsValid() {
			v.SetZero()
			return
		}
		fresh := reflect.New(target.Type())
		fresh.Elem().Set(target)
		unshare(fresh.Elem())
		if v.Kind() == reflect.Interface && fresh.Elem().Type().AssignableTo(v.Type()) {
			fresh = fresh.Elem()
		}
		v.Set(fresh)
	case reflect.Slice: // No declaration has pointers in a slice or a map.
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
	case reflect.Map:
		fresh := reflect.Zero(v.Type())
		if v.Len() > 0 {
			fresh = reflect.MakeMap(v.Type())
		}
		for key, element := range v.Seq2() {
			fresh.SetMapIndex(key, element)
		}
		v.Set(fresh)
	}
}
