package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/server"
)

const tokenVariable = "GARNISH_TOKEN"

// listenFlags are the flags of every command that can serve the dashboard.
type listenFlags struct {
	address   string
	tokenFile string
}

func (f *listenFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.address, "listen", "", "serve the dashboard, metrics, probes and API at this `ADDRESS`; a bare port is on loopback")
	flags.StringVar(&f.tokenFile, "token-file", "", "ask all but the probes for the token in this `FILE` (default: $"+tokenVariable+")")
}

// serve returns nil if there is no address to serve at.
func (f *listenFlags) serve(job *launch.Job) (*server.Server, error) {
	if f.address == "" {
		if f.tokenFile != "" {
			return nil, errors.New("--token-file needs --listen")
		}
		return nil, nil
	}
	token, err := f.token()
	if err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}
	endpoint, err := server.NewEndpoint(f.address, token)
	if errors.Is(err, server.ErrNeedsToken) {
		return nil, fmt.Errorf("--listen %w; set %s, or give --token-file", err, tokenVariable)
	} else if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	server, err := server.Serve(endpoint, job.Monitor())
	if err != nil {
		return nil, failed(fmt.Errorf("--listen: %w", err))
	}
	return server, nil
}

// advertised returns the URL that --advertise stands for, or "".
func (f *listenFlags) advertised(address string) (string, error) {
	if address == "" {
		return "", nil
	}
	if f.address == "" {
		return "", errors.New("--advertise needs --listen")
	}
	url, err := server.ParseAdvertised(address)
	if err != nil {
		return "", fmt.Errorf("--advertise: %w", err)
	}
	return url, nil
}

func (f *listenFlags) token() (string, error) {
	if f.tokenFile == "" {
		return strings.TrimSpace(os.Getenv(tokenVariable)), nil
	}
	text, err := os.ReadFile(f.tokenFile)
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", f.tokenFile)
	}
	return token, err
}
