import com.google.protobuf.MessageOrBuilder;
import com.google.protobuf.util.JsonFormat;
import io.a2a.client.Client;
import io.a2a.client.ClientBuilder;
import io.a2a.client.ClientEvent;
import io.a2a.client.TaskEvent;
import io.a2a.client.TaskUpdateEvent;
import io.a2a.client.config.ClientConfig;
import io.a2a.client.http.A2AHttpClientFactory;
import io.a2a.client.transport.jsonrpc.JSONRPCTransport;
import io.a2a.client.transport.jsonrpc.JSONRPCTransportConfigBuilder;
import io.a2a.client.transport.rest.RestTransport;
import io.a2a.client.transport.rest.RestTransportConfigBuilder;
import io.a2a.client.transport.spi.interceptors.ClientCallContext;
import io.a2a.client.transport.spi.interceptors.auth.AuthInterceptor;
import io.a2a.grpc.utils.ProtoUtils.FromProto;
import io.a2a.grpc.utils.ProtoUtils.ToProto;
import io.a2a.spec.A2AClientException;
import io.a2a.spec.AgentCard;
import io.a2a.spec.ListTasksParams;
import io.a2a.spec.Message;
import io.a2a.spec.StreamingEventKind;
import io.a2a.spec.Task;
import io.a2a.spec.TaskIdParams;
import io.a2a.spec.TaskNotCancelableError;
import io.a2a.spec.TaskQueryParams;
import io.a2a.spec.TaskStatusUpdateEvent;
import io.a2a.spec.TextPart;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

public class InteropClient {
  // This pre-release does not send the version by itself.
  static final ClientCallContext CALL = new ClientCallContext(Map.of(), Map.of("A2A-Version", "1.0"));

  public static void main(String[] args) throws Exception {
    String transport = args[0];
    AgentCard cardOfA = discover(args[1]);
    Client blockingA = connect(cardOfA, transport, false);
    Client a = connect(cardOfA, transport, true);
    Client b = connect(discover(args[2]), transport, true);

    Task asked = ask(blockingA, null);
    report("asked", ToProto.task(asked));

    // The snapshot says that B is subscribed, so the task may go on.
    Stream watched = new Stream("watched");
    b.subscribeToTask(new TaskIdParams(asked.id()), List.of(watched::onEvent), watched::onError, CALL);
    watched.begun.join();
    Stream sent = new Stream("sent");
    a.sendMessage(message("words x y z", asked.id(), asked.contextId()), List.of(sent::onEvent), sent::onError, CALL);
    sent.ended.join();
    watched.ended.join();
    report("got", ToProto.task(b.getTask(new TaskQueryParams(asked.id()), CALL)));

    Task other = ask(blockingA, asked.contextId());
    report("other", ToProto.task(other));
    report("canceled", ToProto.task(b.cancelTask(new TaskIdParams(other.id()), CALL)));
    if (transport.equals("JSONRPC")) cancelCompleted(b, asked);

    String token = null;
    for (Client node : List.of(b, a)) {
      var params = ListTasksParams.builder().contextId(asked.contextId()).pageSize(1).pageToken(token).tenant("");
      var page = node.listTasks(params.build(), CALL);
      report("page", ToProto.listTasksResult(page));
      token = page.nextPageToken();
    }
  }

  /** This pre-release's own resolver refuses unknown fields, such as those that a card has for 0.3 clients. */
  static AgentCard discover(String url) throws Exception {
    String json = A2AHttpClientFactory.create().createGet().url(url + "/.well-known/agent-card.json").get().body();
    var fields = io.a2a.grpc.AgentCard.newBuilder();
    JsonFormat.parser().ignoringUnknownFields().merge(json, fields);
    AgentCard card = FromProto.agentCard(fields);
    report("card", ToProto.agentCard(card));
    return card;
  }

  static Client connect(AgentCard card, String transport, boolean streaming) {
    // The SDK learns from the card how to send the key.
    var auth = new AuthInterceptor((scheme, context) -> System.getenv("API_KEY"));
    ClientBuilder client = Client.builder(card).clientConfig(ClientConfig.builder().setStreaming(streaming).build());
    switch (transport) {
      case "JSONRPC" ->
          client.withTransport(JSONRPCTransport.class, new JSONRPCTransportConfigBuilder().addInterceptor(auth));
      case "HTTP+JSON" ->
          client.withTransport(RestTransport.class, new RestTransportConfigBuilder().addInterceptor(auth));
      default -> throw new IllegalArgumentException(transport);
    }
    return client.build();
  }

  static Message message(String text, String taskId, String contextId) {
    var message = Message.builder().role(Message.Role.ROLE_USER).parts(new TextPart(text));
    return message.taskId(taskId).contextId(contextId).build();
  }

  static Task ask(Client client, String contextId) {
    var reply = new CompletableFuture<ClientEvent>();
    client.sendMessage(message("ask", null, contextId), List.of((event, card) -> reply.complete(event)), null, CALL);
    return ((TaskEvent) reply.join()).getTask();
  }

  static void cancelCompleted(Client client, Task task) {
    try {
      client.cancelTask(new TaskIdParams(task.id()), CALL);
    } catch (A2AClientException error) {
      if (!(error.getCause() instanceof TaskNotCancelableError)) throw error;
      print("refused", "\"TaskNotCancelable\"");
    }
  }

  static void report(String step, MessageOrBuilder value) {
    try {
      print(step, JsonFormat.printer().omittingInsignificantWhitespace().print(value));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static void print(String step, String json) {
    System.out.println("{\"step\":\"" + step + "\",\"value\":" + json + "}");
  }

  /** Reports a stream's events. Over REST the SDK does not say when a stream ends, so its final status does. */
  static class Stream {
    final CompletableFuture<Void> begun = new CompletableFuture<>();
    final CompletableFuture<Void> ended = new CompletableFuture<>();
    final String step;

    Stream(String step) {
      this.step = step;
    }

    void onEvent(ClientEvent received, AgentCard card) {
      StreamingEventKind event =
          received instanceof TaskUpdateEvent update
              ? (StreamingEventKind) update.getUpdateEvent()
              : ((TaskEvent) received).getTask();
      report(step, ToProto.streamResponse(event));
      begun.complete(null);
      if (event instanceof TaskStatusUpdateEvent status && status.isFinal()) ended.complete(null);
    }

    void onError(Throwable error) {
      Throwable cause = error == null ? new IOException("The stream ended before a final status") : error;
      begun.completeExceptionally(cause);
      ended.completeExceptionally(cause);
    }
  }
}
