import com.google.gson.Gson;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Plays a seeded episode, steps a batch and provokes an error. Prints what it saw as one JSON object. */
public final class Example {
  public static void main(String[] args) throws IOException {
    try (LucidGym gym = new LucidGym(args.length > 0 ? args[0] : "ws://127.0.0.1:8765")) {
      System.out.println(new Gson().toJson(Map.of("episode", episode(gym), "batch", batch(gym), "error", error(gym))));
    }
  }

  /** Pushes the cart toward where the pole is falling, until the episode ends. */
  static List<double[]> episode(LucidGym gym) throws IOException {
    try (LucidGym.Env env = gym.make("CartPole-v1", Map.of())) {
      double[] observation = env.reset(42).data();
      List<double[]> seen = new ArrayList<>(List.of(observation));
      LucidGym.Step step;
      do {
        step = env.step(observation[2] + observation[3] > 0 ? 1 : 0);
        observation = step.observation().data();
        seen.add(observation);
      } while (!step.terminated()[0] && !step.truncated()[0]);
      return seen;
    }
  }

  /** Three imagined landers, each with its own throttles. The seed, 2^63, is too large for a JSON number. */
  static List<Map<String, Object>> batch(LucidGym gym) throws IOException {
    try (LucidGym.Env env = gym.make("dream/LunarLanderContinuous-v3", Map.of("rows", 3))) {
      env.reset(1L << 63);
      List<Map<String, Object>> seen = new ArrayList<>();
      for (int t = 0; t < 120; t++) {
        LucidGym.Step step = env.step(0, 0, 0.25, -0.75, -1, 0.75);
        seen.add(Map.of("observation", step.observation().data(), "reward", step.reward(),
            "terminated", step.terminated(), "truncated", step.truncated()));
      }
      return seen;
    }
  }

  /** CartPole has no action 2. */
  static Map<String, String> error(LucidGym gym) throws IOException {
    try (LucidGym.Env env = gym.make("CartPole-v1", Map.of())) {
      env.reset(0);
      env.step(2);
      throw new IllegalStateException("the server took action 2, which CartPole does not have");
    } catch (LucidGym.Refusal refusal) {
      return Map.of("code", refusal.code, "field", refusal.field, "message", refusal.getMessage());
    }
  }
}
