package tap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A passage is a plugin that has no service of its own. Its client is the connection.
type passage struct{ plugin.NetRPCUnsupportedPlugin }

func (passage) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return nil }

func (passage) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// A proxy passes the calls of Terraform on to a real provider, as bytes, and reports them.
type proxy struct {
	client  *plugin.Client
	conn    *grpc.ClientConn
	session *reporter
	stderr  *lastWords

	mu sync.Mutex
	// open holds the calls that have no answer yet.
	open map[*Call]bool
}

// proxy serves Terraform in the provider's place, and returns the exit status.
func (p provider) proxy() int {
	if !p.isForThisFolder() {
		fmt.Fprintln(os.Stderr, "tfrepro: this Terraform was started by its path from a recorded one, and would get that stack's providers; have it found on PATH")
		return 1
	}
	if settings := filepath.Join(p.Overrides, commandSettings); p.Overrides != "" && os.Getenv(settingsVariable) == settings {
		_ = os.Rename(filepath.Join(p.Overrides, ownSettings), settings) // only the first proxy finds it
	}
	runtime.LockOSThread() // on Linux, the provider ends with the thread that started it
	handshake := plugin.HandshakeConfig{MagicCookieKey: "TF_PLUGIN_MAGIC_COOKIE", MagicCookieValue: os.Getenv("TF_PLUGIN_MAGIC_COOKIE")}
	offered := map[int]plugin.PluginSet{}
	for number := range strings.SplitSeq(os.Getenv("PLUGIN_PROTOCOL_VERSIONS"), ",") {
		if version, err := strconv.Atoi(number); err == nil {
			offered[version] = plugin.PluginSet{"provider": passage{}}
		}
	}
	x := &proxy{session: &reporter{}, stderr: &lastWords{to: os.Stderr}, open: map[*Call]bool{}}
	if os.Getenv(unseenVariable) == "" {
		x.session = dial(p.Session)
	}
	x.session.send(message{Number: p.Step, Process: &Process{Source: p.Source, Version: p.Version}})
	cmd := exec.Command(p.Program)
	cmd.Env = without(p.Outer.restore(os.Environ()), "PLUGIN_CLIENT_CERT=", "PLUGIN_MULTIPLEX_GRPC=", unseenVariable+"=")
	proc.EndWithParent(cmd)
	silent := hclog.New(&hclog.LoggerOptions{Level: hclog.Off}) // at any other level, each line that the provider logs is parsed
	x.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: handshake, VersionedPlugins: offered, Cmd: cmd, SkipHostEnv: true,
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC}, AutoMTLS: os.Getenv("PLUGIN_CLIENT_CERT") != "",
		Logger: silent, Stderr: x.stderr, SyncStdout: current{&os.Stdout}, SyncStderr: current{&os.Stderr},
	})
	defer x.client.Kill()
	client, err := x.client.Client()
	conn, ok := client.(*plugin.GRPCClient)
	if !ok {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	x.conn = conn.Conn
	version := x.client.NegotiatedVersion()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake, VersionedPlugins: map[int]plugin.PluginSet{version: offered[version]}, Logger: hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.UnknownServiceHandler(x.pass), grpc.MaxRecvMsgSize(math.MaxInt32))...)
		},
	})
	x.session.send(message{Process: &Process{}})
	return 0
}

// isForThisFolder reports whether the Terraform that has started the proxy works on the recorded stack. Another
// stack may need another version of the provider, and this one could leave it a state that it cannot read.
func (p provider) isForThisFolder() bool {
	here, err := os.Stat(".")
	stack, errStack := os.Stat(p.Dir)
	return os.Getenv(unseenVariable) != "" || err != nil || errStack != nil || os.SameFile(here, stack)
}

// current writes to a stream that the library replaces once it serves.
type current struct{ file **os.File }

func (c current) Write(p []byte) (int, error) { return (*c.file).Write(p) }

// pass hands one call on. A message that is read as an empty one keeps all its fields as they were.
func (x *proxy) pass(_ any, down grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(down)
	call := &Call{Method: method}
	// No call of the protocol waits for an answer before it has sent all of its request.
	var requests []*emptypb.Empty
	for m := new(emptypb.Empty); down.RecvMsg(m) == nil; m = new(emptypb.Empty) {
		requests, call.Request = append(requests, m), m.ProtoReflect().GetUnknown()
	}
	x.track(call, true)
	defer x.track(call, false)
	up, err := x.conn.NewStream(down.Context(), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	if err == nil {
		for _, m := range requests {
			_ = up.SendMsg(m) // receiving says what went wrong
		}
		err = up.CloseSend()
	}
	var responses [][]byte
	for err == nil {
		m := &emptypb.Empty{}
		if err = up.RecvMsg(m); err == nil {
			responses, err = append(responses, m.ProtoReflect().GetUnknown()), down.SendMsg(m)
		}
	}
	done := Call{Method: method, Request: call.Request, Responses: responses}
	switch code := status.Code(err); {
	case errors.Is(err, io.EOF):
		err = nil
	case down.Context().Err() != nil, code == codes.Unimplemented:
		return err
	case (code == codes.Unavailable || code == codes.Canceled) && x.hasEnded():
		x.crash()
	default:
		done.Failure = err.Error()
	}
	x.session.send(message{Call: &done})
	return err
}

func (x *proxy) track(call *Call, isOpen bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.open[call] = true; !isOpen {
		delete(x.open, call)
	}
}

// hasEnded waits a moment for the provider's process, whose connection breaks first.
func (x *proxy) hasEnded() bool {
	for range 200 {
		if x.client.Exited() {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

// crash ends the proxy as the provider has ended. Any call that is open may have been the cause.
func (x *proxy) crash() {
	x.mu.Lock()
	for call := range x.open {
		x.session.send(message{Call: &Call{Method: call.Method, Request: call.Request, Crashed: true}})
	}
	x.session.send(message{Process: &Process{Crash: x.stderr.String()}})
	os.Exit(2)
}

// lastWords passes a provider's standard error on, and keeps its panic.
type lastWords struct {
	to    io.Writer
	mu    sync.Mutex
	panic []byte
	// line is the one that has not ended yet.
	line []byte
}

var panicRE = text.Regexp(`^(?:panic|fatal error): `)

// Write is given a line, or its end.
func (w *lastWords) Write(p []byte) (int, error) {
	const most = 8 << 10
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.line = append(w.line, p...); !bytes.HasSuffix(p, []byte("\n")) {
		return len(p), nil
	}
	if len(w.panic) < most && w.line[0] != '{' && (w.panic != nil || panicRE().Match(w.line)) {
		w.panic = append(w.panic, w.line...)
	}
	_, err := w.to.Write(w.line)
	w.line = w.line[:0]
	return len(p), err
}

func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(strings.TrimSpace(string(w.panic)), "the provider ended without a word")
}
