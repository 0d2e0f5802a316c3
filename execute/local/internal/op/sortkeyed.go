package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
)

// keyedSort gives each key's rows together and in order, at the end of a batch job. It divides them among buckets by key, and
// sorts each alone, which is much faster if that fits the cache. Once memory runs out, it sorts them all together on disk.
type keyedSort struct {
	Env
	per       *vec.Projection
	newSorter func(Env) (*sorter, error) // whose first terms are the keys

	buckets [64][]*vec.Batch
	taken   int
	bytes   int

	together *externalSort // unless nil, has all the rows

	hasher keys.Hasher
	hashes []uint64
	shares []uint32
	sels   [][]uint32
}

func (s *keyedSort) Push(b *vec.Batch) (err error) {
	oneKey := len(s.per.Columns) == 0
	if s.together == nil && (oneKey || !s.admits(&s.taken, b, s.bytes+2*b.FlatBound())) {
		if s.together, err = s.sortOf(s.buckets[:]); err != nil {
			return err
		}
	}
	if s.together != nil {
		return s.together.Push(b)
	}
	s.hashes = s.hasher.Hash(s.hashes, s.per.Dense(b).Cols, b.Rows())
	s.shares = keys.Shares(s.shares, s.hashes, len(s.buckets))
	s.sels = b.Split(s.sels, len(s.buckets), s.shares)
	some := *b
	for i, sel := range s.sels {
		if len(sel) > 0 {
			some.Sel = sel
			s.buckets[i] = s.add(s.buckets[i], &some)
		}
	}
	return s.Memory.Hold(s.bytes)
}

// add appends rows to a bucket, which is in pieces so that growing copies little.
func (s *keyedSort) add(bucket []*vec.Batch, b *vec.Batch) []*vec.Batch {
	if len(bucket) == 0 || bucket[len(bucket)-1].N+b.Rows() > s.BatchRows {
		bucket = append(bucket, vec.NewBatch(b.Schema))
		s.bytes += bucket[len(bucket)-1].Size()
	}
	last := bucket[len(bucket)-1]
	s.bytes -= last.Size()
	last.Append(b)
	s.bytes += last.Size()
	return bucket
}

// sortOf empties some buckets into a sort.
func (s *keyedSort) sortOf(buckets [][]*vec.Batch) (*externalSort, error) {
	e := s.another()
	e.Next = rowsOnly(s.Next.Push)
	inner, err := s.newSorter(e)
	if err != nil {
		return nil, err
	}
	sort := &externalSort{Env: e, inner: inner, file: e.Disk.NewFile()}
	for i, bucket := range buckets {
		buckets[i] = nil
		for k, piece := range bucket {
			bucket[k] = nil
			s.bytes -= piece.Size()
			s.Memory.Reserve(s.bytes) // It is less than before, and the sort may need the difference.
			if err := s.Memory.Hold(s.bytes); err != nil {
				return nil, err
			}
			if err := piece.Cut(s.BatchBytes, sort.Push); err != nil {
				return nil, err
			}
		}
	}
	return sort, nil
}

func (s *keyedSort) Advance(t Watermarks) error {
	if !t.End {
		return nil
	}
	if s.together != nil {
		if err := s.together.Advance(t); err != nil {
			return err
		}
	}
	for i := range s.buckets {
		if s.buckets[i] == nil {
			continue
		}
		sort, err := s.sortOf(s.buckets[i : i+1])
		if err != nil {
			return err
		}
		if err := sort.Advance(t); err != nil {
			return err
		}
	}
	return s.Next.Advance(t)
}
