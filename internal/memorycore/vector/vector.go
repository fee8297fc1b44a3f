// Package vector holds what stands for the meaning of a text: how the text is cut into parts for an embedder, how the
// answers are quantised and compared, and how an archive keeps them.
package vector

import (
	"math"

	"github.com/tphakala/simd/i8"
)

// MaxDimensions is twice what the largest common models give. It keeps a product of two Vectors within 32 bits.
const MaxDimensions = 8192

// Vector is a direction, at one byte for each dimension. It never changes.
type Vector struct {
	values []int8
	// scale gives the values a length of 1.
	scale float32
}

// Quantize returns the direction of some numbers, or false if they have none or are too many.
func Quantize(numbers []float64) (Vector, bool) {
	var largest float64
	for _, n := range numbers {
		largest = max(largest, math.Abs(n))
	}
	if !(largest > 0) || math.IsInf(largest, 0) {
		return Vector{}, false
	}
	values := make([]int8, len(numbers))
	for i, n := range numbers {
		values[i] = int8(math.Round(n / largest * math.MaxInt8))
	}
	return vectorOf(values)
}

func vectorOf(values []int8) (Vector, bool) {
	square := i8.DotProduct(values, values)
	return Vector{values, float32(1 / math.Sqrt(float64(square)))}, square > 0 && len(values) <= MaxDimensions
}

// Dimensions is 0 for the zero Vector.
func (v Vector) Dimensions() int { return len(v.values) }

// Cosine is 1 for the same direction, and 0 for unrelated ones.
func (v Vector) Cosine(other Vector) float32 {
	return float32(i8.DotProduct(v.values, other.values)) * v.scale * other.scale
}

// Sum adds up Vectors of one length. It counts in whole numbers, so the order of the additions does not matter.
type Sum struct {
	// Count is the number of Vectors.
	Count  int64
	totals []int64
}

// unit is what a length of 1 counts as in a Sum.
const unit = 1 << 20

// Add takes a Vector in, or with times -1 takes it out again.
func (s *Sum) Add(v Vector, times int64) {
	if s.totals == nil {
		s.totals = make([]int64, len(v.values))
	}
	scale := times * int64(v.scale*unit)
	for i, value := range v.values {
		s.totals[i] += scale * int64(value)
	}
	s.Count += times
}

// Include takes in all the Vectors of another Sum.
func (s *Sum) Include(other Sum) {
	if s.totals == nil && other.totals != nil {
		s.totals = make([]int64, len(other.totals))
	}
	for i, total := range other.totals {
		s.totals[i] += total
	}
	s.Count += other.Count
}

// Away returns v less a part of the mean, and the mean cosine of that with the Vectors of the Sum, which has some.
func (s Sum) Away(v Vector, part float64) (_ Vector, meanCosine float32) {
	mean := func(i int) float64 { return float64(s.totals[i]) / unit / float64(s.Count) }
	numbers := make([]float64, len(v.values))
	for i, value := range v.values {
		numbers[i] = float64(value)*float64(v.scale) - part*mean(i)
	}
	away, _ := Quantize(numbers) // With a part below 1, something is left of v.
	var product float64
	for i, value := range away.values {
		product += float64(value) * mean(i)
	}
	return away, float32(product) * away.scale
}
