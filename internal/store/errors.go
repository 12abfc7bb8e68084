package store

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// ErrUnreachable marks a failure that waiting may cure.
var ErrUnreachable = errors.New("cannot reach ClickHouse")

// ClickHouse's error codes.
const (
	unknownTable         = 60
	unknownDatabase      = 81
	readOnly             = 164
	requiredPassword     = 194
	accessDenied         = 497
	authenticationFailed = 516
)

func codeOf(err error) int32 {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return exception.Code
	}
	return 0
}

// describe adds the cure to an error from the first exchanges with a server.
func describe(options *clickhouse.Options, err error) error {
	address := strings.Join(options.Addr, ",")
	switch codeOf(err) {
	case authenticationFailed, requiredPassword:
		return fmt.Errorf("ClickHouse at %s refused user %q: check the DSN and --clickhouse-password-file", address, options.Auth.Username)
	case accessDenied, readOnly:
		return fmt.Errorf("ClickHouse user %q lacks a grant (docs/tables.md lists them): %w", options.Auth.Username, err)
	}
	if _, ok := errors.AsType[*net.OpError](err); ok || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w at %s: %w; check --clickhouse (the native port is usually 9000, HTTP 8123)", ErrUnreachable, address, err)
	}
	return fmt.Errorf("ClickHouse at %s: %w", address, err)
}
