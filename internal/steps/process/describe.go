package process

import (
	"bytes"
	"encoding/json"
	"strconv"

	"example.com/garnish/internal/data/event"
)

// Describe implements operator.Describer: an object with a member for each slot that
// holds anything.
func (in *instance) Describe(key []byte) []byte {
	text := []byte{'{'}
	for _, slot := range in.plan.slots {
		if stored := in.ctx.Space.Get(key, slot.head); stored != nil {
			text = append(event.AppendString(event.AppendComma(text), slot.Name), ':')
			if slot.Kind == Single {
				text = appendReadable(text, stored)
			} else {
				text = in.appendElements(text, key, slot)
			}
		}
	}
	if len(text) == 1 {
		return nil
	}
	return append(text, '}')
}

func (in *instance) appendElements(text, key []byte, slot *Slot) []byte {
	brackets := "{}"
	if slot.Kind == List {
		brackets = "[]"
	}
	text = append(text, brackets[0])
	for piece, stored := range in.ctx.Space.Pieces(key, slot.piece(&in.Call, nil)) {
		if !bytes.HasPrefix(piece, slot.head) {
			break
		}
		_, place, _ := cutPiece(piece)
		if n, ok := ReadNumber(place); ok && slot.Kind == NumberMap {
			place = strconv.AppendInt(nil, n, 10)
		}
		text = event.AppendComma(text)
		if slot.Kind != List {
			text = append(event.AppendString(text, bytes.ToValidUTF8(place, []byte("\uFFFD"))), ':')
		}
		text = appendReadable(text, stored)
	}
	return append(text, brackets[1])
}

// appendReadable appends a stored value, as base64 if it is not JSON after all.
func appendReadable(text, stored []byte) []byte {
	_, value := cutExpiry(stored)
	if buffer := bytes.NewBuffer(text); json.Compact(buffer, value) == nil {
		return buffer.Bytes()
	}
	quoted, _ := json.Marshal(value) // bytes always encode
	return append(text, quoted...)
}
