package vector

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
