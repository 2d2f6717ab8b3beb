package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/tidwall/sjson"
	"gopkg.in/yaml.v3"
)

type object = map[string]any

type registration struct {
	Config []byte `json:"config_yaml"`
	Schema int    `json:"schema_version"`
}

type pickRequest struct {
	Plugin          struct{ Name, Version, Author, GitHubRepository, Logo string }
	Provider, Model string
	Providers       []string
	Stream          bool
	Options         struct {
		Headers  http.Header
		Metadata object
	}
	Candidates []struct {
		ID, Provider, Status string
		Priority             int
		Attributes           map[string]string
		Metadata             object
	}
}

type executeRequest struct {
	AuthID, AuthProvider, Model, Format, Alt, SourceFormat string
	Stream                                                 bool
	Headers                                                http.Header
	Query                                                  url.Values
	OriginalRequest, Payload, StorageJSON                  []byte
	Metadata, AuthMetadata                                 object
	AuthAttributes                                         map[string]string
	StreamID                                               string `json:"stream_id"`
}

type interceptRequest struct {
	RequestID, TraceID, SourceFormat, ToFormat, Model, RequestedModel string
	Stream                                                            bool
	Headers                                                           http.Header
	Body                                                              []byte
	Metadata                                                          object
}

type chunkRequest struct {
	RequestID, SourceFormat, Model, RequestedModel string
	RequestHeaders, ResponseHeaders                http.Header
	OriginalRequest, RequestBody, Body             []byte
	HistoryChunks                                  [][]byte
	ChunkIndex                                     int
	Metadata                                       object
}

type usageRecord struct {
	Provider, ExecutorType, Model, Alias, APIKey, AuthID      string
	AuthIndex, AuthType, Source, ReasoningEffort, ServiceTier string
	Generate, Failed                                          bool
	RequestedAt                                               time.Time
	Latency, TTFT                                             time.Duration
	ResponseHeaders                                           http.Header
	Failure                                                   struct {
		StatusCode int
		Body       string
	}
	Detail struct {
		InputTokens, OutputTokens, ReasoningTokens, CachedTokens int64
		CacheReadTokens, CacheCreationTokens, TotalTokens        int64
	}
}

var (
	settings atomic.Pointer[struct{ Workload string }]
	tokens   atomic.Int64
	empty    = struct{}{}
)

func with[T any](message []byte, handler func(*T) (any, error)) (any, error) {
	var request T
	if err := json.Unmarshal(message, &request); err != nil {
		return nil, err
	}
	return handler(&request)
}

func handle(method string, message []byte) (any, error) {
	switch method {
	case "plugin.register", "plugin.reconfigure":
		return with(message, register)
	case "scheduler.pick":
		return with(message, pick)
	case "executor.identifier":
		return object{"identifier": "bench"}, nil
	case "model.register":
		return object{"Provider": "bench", "Models": []object{{"ID": "bench"}}}, nil
	case "model.route":
		return with(message, func(request *interceptRequest) (any, error) {
			return object{"Handled": request.RequestedModel == "bench", "TargetKind": "self"}, nil
		})
	case "executor.execute":
		return with(message, func(request *executeRequest) (any, error) {
			return struct{ Payload []byte }{request.Payload}, nil
		})
	case "executor.execute_stream":
		return with(message, func(request *executeRequest) (any, error) {
			go stream(request.StreamID)
			return empty, nil
		})
	case "request.intercept_before":
		return with(message, intercept)
	case "response.intercept_stream_chunk":
		return with(message, func(chunk *chunkRequest) (any, error) {
			return struct{ DropChunk bool }{bytes.Contains(chunk.Body, []byte("forbidden"))}, nil
		})
	case "usage.handle":
		return with(message, func(record *usageRecord) (any, error) {
			if record.Detail.TotalTokens == 0 {
				return nil, errors.New("no tokens")
			}
			tokens.Add(record.Detail.TotalTokens)
			return empty, nil
		})
	}
	return empty, nil
}

func register(request *registration) (any, error) {
	// The comparison with the SDK's plugins gives both the same settings, so it names the workload here.
	parsed := struct{ Workload string }{os.Getenv("BENCH_WORKLOAD")}
	if err := yaml.Unmarshal(request.Config, &parsed); err != nil {
		return nil, err
	}
	settings.Store(&parsed)
	formats := []string{"chat-completions"}
	capabilities := map[string]object{
		"pick":   {"scheduler": true},
		"header": {"request_interceptor": true},
		"edit":   {"request_interceptor": true},
		"chunk":  {"response_stream_interceptor": true},
		"usage":  {"usage_plugin": true},
		"execute": {
			"executor": true, "model_registrar": true, "model_router": true,
			"executor_input_formats": formats, "executor_output_formats": formats,
		},
	}
	return object{
		"schema_version": request.Schema,
		"metadata":       object{"Name": "bench", "Version": "1", "Author": "bench", "GitHubRepository": "none"},
		"capabilities":   capabilities[parsed.Workload],
	}, nil
}

func pick(request *pickRequest) (any, error) {
	if len(request.Candidates) == 0 {
		return empty, nil
	}
	best := &request.Candidates[0]
	for i := range request.Candidates {
		if request.Candidates[i].Priority >= best.Priority {
			best = &request.Candidates[i]
		}
	}
	return struct {
		Handled bool
		AuthID  string
	}{true, best.ID}, nil
}

func intercept(request *interceptRequest) (any, error) {
	if settings.Load().Workload == "header" {
		return struct{ Headers http.Header }{http.Header{"X-Team": request.Headers.Values("X-Tenant")}}, nil
	}
	body, err := sjson.SetBytes(request.Body, "service_tier", "priority")
	return struct{ Body []byte }{body}, err
}

func stream(id string) {
	for number := 1; number <= 500; number++ {
		choice := object{"index": 0, "delta": object{"content": "word "}, "finish_reason": nil}
		if number == 500 {
			choice["delta"], choice["finish_reason"] = empty, "stop"
		}
		chunk, err := json.Marshal(object{
			"id": "chatcmpl-0123456789abcdef01234567", "object": "chat.completion.chunk",
			"created": 1800000000, "model": "bench", "choices": []object{choice},
		})
		if err != nil {
			panic(err)
		}
		notifyHost("host.stream.emit", object{"stream_id": id, "payload": chunk})
	}
	notifyHost("host.stream.close", object{"stream_id": id})
}
