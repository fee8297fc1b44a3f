package vector

import (
	"iter"

	"github.com/tphakala/simd/i8"
)

// blockRows is how many Vectors lie in one piece of memory. Growing a Table copies no more than that.
const blockRows = 256

// Table holds Vectors of one length side by side. Reading through them is then five times as fast as when each has
// a place of its own on the heap.
type Table struct {
	dimensions int
	blocks     [][]int8
	scales     []float32
}

// Len is the number of rows.
func (t *Table) Len() int { return len(t.scales) }

// Bytes is how much memory the Table holds.
func (t *Table) Bytes() int64 {
	if len(t.blocks) == 0 {
		return 0
	}
	full := len(t.blocks) - 1
	return int64(full*blockRows*t.dimensions + cap(t.blocks[full]) + 4*cap(t.scales))
}

// Append copies a Vector into the next row.
func (t *Table) Append(v Vector) {
	switch {
	case t.Len() == 0: // Most entities are small, so the first block grows as it fills.
		t.dimensions, t.blocks = len(v.values), [][]int8{nil}
	case t.Len()%blockRows == 0:
		t.blocks = append(t.blocks, make([]int8, 0, blockRows*t.dimensions))
	}
	last := &t.blocks[len(t.blocks)-1]
	*last, t.scales = append(*last, v.values...), append(t.scales, v.scale)
}

// At returns the Vector in a row.
func (t *Table) At(row int) Vector {
	start := row % blockRows * t.dimensions
	return Vector{t.blocks[row/blockRows][start : start+t.dimensions], t.scales[row]}
}

// Cosines yields the cosines of two Vectors with each row, some rows at a time and in slices that it uses again.
// Those rows are few enough to stay in the processor's cache, so the second Vector costs next to nothing.
func (t *Table) Cosines(a, b Vector) iter.Seq2[[]float32, []float32] {
	return func(yield func(withA, withB []float32) bool) {
		const batch = 16
		var rows [batch][]int8
		var products [batch]int32
		var cosines [2][batch]float32
		for start := 0; start < t.Len(); start += batch {
			scales := t.scales[start:min(start+batch, t.Len())]
			for i := range scales {
				rows[i] = t.At(start + i).values
			}
			for which, v := range [...]*Vector{&a, &b} {
				i8.DotProductBatch(products[:len(scales)], rows[:len(scales)], v.values)
				for i, scale := range scales {
					cosines[which][i] = float32(products[i]) * v.scale * scale
				}
			}
			if !yield(cosines[0][:len(scales)], cosines[1][:len(scales)]) {
				return
			}
		}
	}
}
