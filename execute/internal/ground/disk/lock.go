package disk

import (
	"context"
	"errors"
	"os"
	"time"
)

// ErrHeld means that someone else holds a lock.
var ErrHeld = errors.New("the lock is held")

// Lock excludes other processes and other goroutines, until it is released or its
// process dies. Its file exists only while it is held, or after such a death.
type Lock struct {
	dir  *Dir
	name string
	file *os.File
}

// TryLock takes a lock, or returns [ErrHeld].
func (d *Dir) TryLock(name string) (*Lock, error) {
	for {
		if err := d.allow("lock", name); err != nil {
			return nil, err
		}
		f, err := d.root.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		current, err := d.take(f, name)
		if current {
			return &Lock{d, name, f}, nil
		}
		f.Close()
		if err != nil {
			return nil, err
		}
	}
}

// take locks f, and reports whether it still has its name: the last holder may
// have removed it since it was opened.
func (d *Dir) take(f *os.File, name string) (bool, error) {
	if err := tryLock(f, true); err != nil {
		return false, err
	}
	held, err := f.Stat()
	if err != nil {
		return false, err
	}
	named, err := d.root.Stat(name)
	if Missing(err) {
		return false, nil
	}
	return err == nil && os.SameFile(held, named), err
}

// Lock waits for a lock.
func (d *Dir) Lock(ctx context.Context, name string) (*Lock, error) {
	for tries := 0; ; tries++ {
		lock, err := d.TryLock(name)
		if !errors.Is(err, ErrHeld) {
			return lock, err
		}
		if err := Pause(ctx, tries); err != nil {
			return nil, err
		}
	}
}

// Held reports whether anyone holds a lock. It needs no right to write.
func (d *Dir) Held(name string) (bool, error) {
	f, err := d.Open(name)
	if Missing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	if err = tryLock(f, false); errors.Is(err, ErrHeld) {
		return true, nil
	} else if err == nil {
		unlock(f)
	}
	return false, err
}

// Release gives up the lock.
func (l *Lock) Release() {
	_ = l.dir.Remove(l.name) // or else its next holder does
	unlock(l.file)           // closing alone would not, while a forked child shares the handle
	l.file.Close()
}

// Pause waits before something is tried again, for longer after more tries.
func Pause(ctx context.Context, tries int) error {
	select {
	case <-time.After(time.Millisecond << min(tries, 6)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
