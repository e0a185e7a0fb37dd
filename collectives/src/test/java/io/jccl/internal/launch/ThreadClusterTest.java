package io.jccl.internal.launch;

import static io.jccl.testing.Ranks.assertReason;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class ThreadClusterTest {
  private final ThreadCluster<Void> cluster =
      new ThreadCluster<>(ThreadCluster.noInputs(2), Map.of());

  @Test
  void theDriverAnswersQuestionsAndGetsEventsInOrderOnTheCallersThread() {
    Thread caller = Thread.currentThread();
    List<Object> events = new ArrayList<>();
    Driver driver =
        new Driver() {
          @Override
          public void onEvent(Object event) {
            assertThat(Thread.currentThread()).isSameAs(caller);
            events.add(event);
          }

          @Override
          public Object answer(List<?> question) {
            return "re " + question;
          }
        };
    List<Object> answers =
        cluster.run(
            (rank, none) -> {
              if (rank.communicator().rank() == 1) {
                List.of(1, 2, 3).forEach(rank::post);
              }
              return rank.ask(List.of(rank.communicator().rank()));
            },
            driver);
    assertThat(answers).containsExactly("re [0]", "re [1]");
    assertThat(events).containsExactly(1, 2, 3);
  }

  @Test
  void aDriverThatThrowsCancelsTheRanks() {
    var refusal = new IllegalStateException("enough");
    Driver driver =
        new Driver() {
          @Override
          public void onEvent(Object event) {
            throw refusal;
          }
        };
    RankBody<Void, Void> endless =
        (rank, none) -> {
          rank.post("started");
          while (true) {
            rank.communicator().barrier();
          }
        };
    assertThatThrownBy(() -> cluster.run(endless, driver))
        .isSameAs(refusal)
        .hasNoSuppressedExceptions();
  }

  @Test
  void noRankWaitsForTheInputOfOneThatHasEnded() {
    Throwable failure =
        catchThrowable(
            () ->
                cluster.run(
                    (rank, none) -> {
                      if (rank.communicator().rank() == 0) {
                        rank.awaitOtherRanksInput();
                      }
                      return 0;
                    },
                    Driver.NONE));
    assertReason(failure, Reason.ABORTED, 1, "rank 0 waited for rank 1, which has ended");
  }

  @Test
  void aRankThatCannotJoinEndsTheOthersWait() {
    var uneven =
        new ThreadCluster<>(
            ThreadCluster.noInputs(2),
            Map.of(),
            rank -> Map.of("MCCL_BUFFSIZE", rank == 1 ? "lots" : "1M"));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> uneven.runUnwrapped((rank, none) -> 0))
        .withMessageContaining("lots");
  }

  /** Rank 1 fails for the reason until there have been so many restarts. */
  private List<Integer> runWithTwoRestarts(Reason reason, int failures, List<String> warnings) {
    return Restarts.run(
        2,
        restarts ->
            cluster.run(
                (rank, none) -> {
                  if (rank.communicator().rank() == 1 && restarts < failures) {
                    throw new JcclException(reason, 1, "trouble", null);
                  }
                  rank.communicator().barrier();
                  return restarts;
                },
                Driver.NONE),
        warnings::add);
  }

  @Test
  void withNoRestartAllowedTheLossIsThrownAsItIs() {
    var loss = new JcclException(Reason.LOST, 1, "trouble", null);
    assertThat(
            catchThrowable(
                () ->
                    Restarts.run(
                        0,
                        restarts -> {
                          throw loss;
                        },
                        warning -> {})))
        .isSameAs(loss);
  }

  @Test
  void onlyALostRankRestartsTheJobAndOnlySoOften() {
    List<String> warnings = new ArrayList<>();
    assertReason(
        catchThrowable(() -> runWithTwoRestarts(Reason.TIMEOUT, 1, warnings)),
        Reason.TIMEOUT,
        1,
        "trouble");
    assertThat(warnings).isEmpty();
    assertThat(runWithTwoRestarts(Reason.LOST, 2, warnings)).containsExactly(2, 2);
    assertThat(warnings)
        .hasSize(2)
        .last()
        .asString()
        .startsWith("Restart 2 of at most 2, after: trouble");
    assertReason(
        catchThrowable(() -> runWithTwoRestarts(Reason.LOST, 3, warnings)),
        Reason.LOST,
        1,
        "Gave up after 2 restarts");
  }
}
