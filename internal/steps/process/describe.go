package process

import (
	"bytes"
	"encoding/json"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
)

// Describe implements operator.Describer: an object with a member for each state that
// holds anything.
func (in *instance) Describe(key []byte) []byte {
	in.key, in.hasKey = append(in.key[:0], key...), true
	in.findHidden()
	text := []byte{'{'}
	for _, declared := range in.plan.states {
		if stored := in.keyed().get(declared.Prefix); stored != nil {
			text = append(event.AppendString(event.AppendComma(text), declared.Name), ':')
			if declared.Kind == host.Single {
				text = appendReadable(text, stored)
			} else {
				text = in.appendElements(text, declared)
			}
		}
	}
	if len(text) == 1 {
		return nil
	}
	return append(text, '}')
}

func (in *instance) appendElements(text []byte, declared *host.State) []byte {
	brackets := "{}"
	if declared.Kind == host.List {
		brackets = "[]"
	}
	text = append(text, brackets[0])
	for piece, stored := range in.keyed().pieces(in.elementPiece(declared, nil)) {
		if !bytes.HasPrefix(piece, declared.Prefix) {
			break
		}
		_, subkey, _ := cutPiece(piece)
		if n, ok := host.ReadNumber(subkey); ok && declared.Kind == host.NumberMap {
			subkey = strconv.AppendInt(nil, n, 10)
		}
		text = event.AppendComma(text)
		if declared.Kind != host.List {
			text = append(event.AppendString(text, bytes.ToValidUTF8(subkey, []byte("\uFFFD"))), ':')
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
