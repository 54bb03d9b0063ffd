import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.sysds.api.DMLScript;

/** Runs several scripts in one JVM: RunScripts FLAG... -- SCRIPT... Each prints to SCRIPT.log, and fails to SCRIPT.error. */
public class RunScripts {
  public static void main(String[] arguments) throws Exception {
    List<String> words = Arrays.asList(arguments);
    int split = words.indexOf("--");
    for (String script : words.subList(split + 1, words.size())) {
      List<String> command = new ArrayList<>(List.of("-f", script));
      command.addAll(words.subList(0, split));
      try (PrintStream log = new PrintStream(script + ".log")) {
        System.setOut(log);
        DMLScript.executeScript(command.toArray(String[]::new));
      } catch (Exception | LinkageError failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) cause = cause.getCause();
        try (PrintStream error = new PrintStream(script + ".error")) {
          error.println(cause);
        }
      }
    }
    System.exit(0); // SystemDS's thread pools would keep the JVM alive
  }
}
