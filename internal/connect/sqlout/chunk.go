package sqlout

import (
	"slices"

	"example.com/garnish/connector"
)

// chunkBytes is about how much JSON goes into one statement.
const chunkBytes = 1 << 20

// chunk is some batches of a shipment, and their rows.
type chunk struct {
	decoder *decoder
	batches []connector.Batch
	rows    []row
}

// read takes batches from the one with a number, and returns the number of the next.
func (c *chunk) read(from connector.Batches, number int) (int, error) {
	c.batches = c.batches[:0]
	for size := 0; size < chunkBytes && number < from.Len(); number++ {
		last := len(c.batches)
		c.batches = slices.Grow(c.batches, 1)[:last+1] // which finds the buffer that was used before
		batch, err := from.Read(number, c.batches[last])
		if err != nil {
			return number, shipmentError{err}
		}
		c.batches[last] = batch
		size += len(batch)
	}
	return number, nil
}

func (c *chunk) decode() {
	c.rows = c.rows[:0]
	c.decoder.reset()
	for _, batch := range c.batches {
		for event := range batch.All() {
			c.rows = append(c.rows, c.decoder.decode(event))
		}
	}
}
