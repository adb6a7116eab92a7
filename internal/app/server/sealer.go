package server

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/klauspost/compress/s2"

	"example.com/garnish/internal/app/inspect/explain"
)

const (
	// maxSealedBytes leaves room for the rest of a request within maxHeadBytes.
	maxSealedBytes = 48 << 10
	// maxOpenedBytes is far more than maxSealedBytes of events unpack to.
	maxOpenedBytes = 16 << 20
)

// sealer encrypts an event's progress under the token, which all instances have. It travels
// in an address, and addresses are logged.
type sealer struct{ cipher cipher.AEAD }

func newSealer(token string) sealer {
	key := sha256.Sum256([]byte("garnish resume " + token))
	block, _ := aes.NewCipher(key[:])              // the key has a valid length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the block is AES
	return sealer{aead}
}

func (s sealer) seal(progress explain.Progress) string {
	text, _ := json.Marshal(progress) // its events are valid JSON
	return base64.RawURLEncoding.EncodeToString(s.cipher.Seal(nil, nil, s2.EncodeSnappy(nil, text), nil))
}

func (s sealer) open(sealed string) (progress explain.Progress, err error) {
	const refusal = requestError("resume must come from the redirect of an instance that has the same token")
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err == nil {
		data, err = s.cipher.Open(nil, nil, data, nil)
	}
	if err != nil {
		return progress, refusal
	}
	size, err := s2.DecodedLen(data)
	if err != nil || size > maxOpenedBytes {
		return progress, refusal
	}
	data, err = s2.Decode(nil, data)
	if err != nil || json.Unmarshal(data, &progress) != nil {
		return progress, refusal
	}
	return progress, nil
}
