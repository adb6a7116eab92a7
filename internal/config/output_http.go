package config

import "strings"

const (
	maxRequestEvents = 100_000
	maxRequests      = 1024 // in flight
)

func (c *checker) httpOutput(at string, out *Output) {
	c.takesJSON(at, out, "http")
	c.refuse(at, out, "does not apply to http, which posts each event as it is", "key", "delete_when", "columns")
	hook := out.HTTP
	c.posts(at+".http", hook.URL, hook.Headers, hook.Batch, hook.Concurrency)
	for name := range hook.Headers {
		if strings.EqualFold(name, "Idempotency-Key") {
			c.reportf(child(at+".http.headers", name), "Garnish gives each request an Idempotency-Key of its own; remove this one")
		}
	}
}

// posts checks the settings of whatever sends events to a URL.
func (c *checker) posts(at, address string, headers map[string]string, batch, concurrency int) {
	if hole := placeholder.FindString(address); hole != "" {
		c.reportf(at+".url", "the URL is the same for every event, so it cannot hold %s; send that in the body", hole)
	} else if address != "" {
		c.webAddress(at+".url", address)
	}
	c.headers(at+".headers", headers)
	if batch > maxRequestEvents {
		c.reportf(at+".batch", "batch can be at most %d", maxRequestEvents)
	}
	if concurrency > maxRequests {
		c.reportf(at+".concurrency", "concurrency can be at most %d", maxRequests)
	}
}
