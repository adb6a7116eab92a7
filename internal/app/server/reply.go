package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"example.com/garnish/internal/app/monitor"
)

type failure struct {
	Error string `json:"error"`
}

// requestError is a fault in a request's parameters or body.
type requestError string

func (e requestError) Error() string { return string(e) }

// refuse takes a message that holds no secret.
func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	text, _ := json.Marshal(failure{message}) // text always encodes
	send(w, status, text)
}

func send(w http.ResponseWriter, status int, text []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // a client that has gone needs no answer
}

// answering is the only way by which what a run knows reaches a reply, so that
// all of it is redacted.
func answering[T any](redact func(string) string, answer func(*http.Request) (reply T, status int, err error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply, status, err := answer(r)
		var text []byte
		if err == nil {
			text, err = json.Marshal(reply)
		}
		redirect, redirects := errors.AsType[redirectError](err)
		switch {
		case redirects:
			w.Header().Set("Location", redirect.location)
			refuse(w, http.StatusTemporaryRedirect, redact(err.Error()))
		case errors.Is(err, context.DeadlineExceeded):
			refuse(w, http.StatusServiceUnavailable, "the task did not answer in time; it may be waiting for a source or the brokers")
		case err != nil:
			refuse(w, statusOf(err), redact(err.Error()))
		default:
			send(w, status, redactValues(text, redact))
		}
	}
}

func statusOf(err error) int {
	_, bad := errors.AsType[requestError](err)
	_, large := errors.AsType[*http.MaxBytesError](err)
	switch {
	case bad, errors.Is(err, monitor.ErrBadRequest):
		return http.StatusBadRequest
	case large:
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, monitor.ErrUnknown):
		return http.StatusNotFound
	case errors.Is(err, monitor.ErrRefused), errors.Is(err, monitor.ErrElsewhere):
		return http.StatusConflict
	case errors.Is(err, monitor.ErrLoading), errors.Is(err, monitor.ErrLeft), errors.Is(err, monitor.ErrMoving):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// redactValues redacts each text value of compact, valid JSON. Taking them one
// by one finds a secret however it is escaped, and cannot break the structure.
func redactValues(text []byte, redact func(string) string) []byte {
	out := make([]byte, 0, len(text)+1)
	for {
		start := bytes.IndexByte(text, '"')
		if start < 0 {
			return append(out, text...)
		}
		end := start + 1
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		out = append(out, text[:start]...)
		literal, value := text[start:end+1], ""
		text = text[end+1:]
		if !bytes.HasPrefix(text, []byte(":")) && json.Unmarshal(literal, &value) == nil {
			clean := redact(value)
			if clean != value {
				literal, _ = json.Marshal(clean) // text always encodes
			}
		}
		out = append(out, literal...)
	}
}
