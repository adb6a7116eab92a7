package connector

// Registry holds a program's connectors by the names that pipelines know them by.
// The zero value holds none. It must not change once a pipeline has been given it.
type Registry struct {
	Sources      Sources
	Fetchers     Fetchers
	Sinks        Sinks
	Destinations Destinations
	Functions    Functions
}

type (
	// Sources are what an input, a table or a history may name with use.
	Sources map[string]Factory[Source]
	// Fetchers are what a table that has on_demand may name with use.
	Fetchers map[string]Factory[Fetcher]
	// Sinks are what an output may name with use.
	Sinks map[string]Factory[Sink]
	// Destinations are what an output may name with use, if no sink has the name.
	Destinations map[string]Factory[Destination]
	// Functions are what expressions may call. A built-in function's name is refused.
	Functions map[string]Function
)

// Factory makes a connector for one place in a pipeline. Get one from
// [WithSettings] or [Fixed]. Its argument fills a struct from that place's "with".
//
// It is called when the pipeline is loaded, and an error says that the pipeline is
// wrong. So it should check settings, and leave connecting to the connector's methods.
// The connector serves every run of that pipeline, and is never closed.
type Factory[T any] func(decode func(settings any) error) (T, error)

// WithSettings returns a Factory that hands build the connector's "with".
//
// Settings is a struct. A field is named by its json tag, or else by its name in
// snake_case, and may have a tag such as default:"5m". It may be a string, bool, number,
// time.Duration or encoding.TextUnmarshaler, or a pointer, slice, map or struct of
// those. Unknown settings and wrong values are reported with their line and column.
func WithSettings[Settings, T any](build func(Settings) (T, error)) Factory[T] {
	return func(decode func(any) error) (connector T, err error) {
		var settings Settings
		if err := decode(&settings); err != nil {
			return connector, err
		}
		return build(settings)
	}
}

// Fixed returns a Factory for a connector that the program has made, and that takes no settings.
func Fixed[T any](connector T) Factory[T] {
	return WithSettings(func(struct{}) (T, error) { return connector, nil })
}
