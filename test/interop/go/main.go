package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

var transports = map[string]a2aclient.FactoryOption{
	"JSONRPC":   a2aclient.WithJSONRPCTransport(nil),
	"HTTP+JSON": a2aclient.WithRESTTransport(nil),
	"GRPC":      a2agrpc.WithGRPCTransport(grpc.WithTransportCredentials(insecure.NewCredentials())),
}

// The SDK learns from the card how to send the key.
type apiKey struct{}

func (apiKey) Get(context.Context, a2aclient.SessionID, a2a.SecuritySchemeName) (a2aclient.AuthCredential, error) {
	return a2aclient.AuthCredential(os.Getenv("API_KEY")), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func report(step string, value any) {
	fmt.Printf("{\"step\":%q,\"value\":%s}\n", step, must(json.Marshal(value)))
}

func request(text string, ids a2a.TaskInfo) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessageForTask(a2a.MessageRoleUser, ids, a2a.NewTextPart(text))}
}

func discover(ctx context.Context, transport, url string) *a2aclient.Client {
	card := must(agentcard.DefaultResolver.Resolve(ctx, url))
	report("card", card)
	auth := a2aclient.WithCallInterceptors(&a2aclient.AuthInterceptor{Service: apiKey{}})
	return must(a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), transports[transport], auth))
}

func main() {
	// The SDK sends no credentials outside a session.
	ctx := a2aclient.AttachSessionID(context.Background(), "interop")
	a := discover(ctx, os.Args[1], os.Args[2])
	b := discover(ctx, os.Args[1], os.Args[3])

	asked := must(a.SendMessage(ctx, request("ask", a2a.TaskInfo{}))).(*a2a.Task)
	report("asked", asked)

	// The snapshot says that B is subscribed, so the task may go on.
	next, stop := iter.Pull2(b.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: asked.ID}))
	defer stop()
	snapshot, err, _ := next()
	report("watched", a2a.StreamResponse{Event: must(snapshot, err)})
	for event, err := range a.SendStreamingMessage(ctx, request("words x y z", asked.TaskInfo())) {
		report("sent", a2a.StreamResponse{Event: must(event, err)})
	}
	for event, err, ok := next(); ok; event, err, ok = next() {
		report("watched", a2a.StreamResponse{Event: must(event, err)})
	}
	report("got", must(b.GetTask(ctx, &a2a.GetTaskRequest{ID: asked.ID})))

	other := must(a.SendMessage(ctx, request("ask", a2a.TaskInfo{ContextID: asked.ContextID}))).(*a2a.Task)
	report("other", other)
	report("canceled", must(b.CancelTask(ctx, &a2a.CancelTaskRequest{ID: other.ID})))
	if _, err := b.CancelTask(ctx, &a2a.CancelTaskRequest{ID: asked.ID}); !errors.Is(err, a2a.ErrTaskNotCancelable) {
		log.Panicf("cancelling a completed task gave %v", err)
	}
	report("refused", "TaskNotCancelable")

	token := ""
	for _, node := range []*a2aclient.Client{b, a} {
		page := must(node.ListTasks(ctx, &a2a.ListTasksRequest{ContextID: asked.ContextID, PageSize: 1, PageToken: token}))
		report("page", page)
		token = page.NextPageToken
	}
}
